import java.io.ByteArrayInputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Posts a file in each way that the default client can, and prints the statuses. Arguments: URL, Authorization, file. */
public class Send {
  public static void main(String[] args) throws Exception {
    var client = HttpClient.newHttpClient();
    var base = HttpRequest.newBuilder(URI.create(args[0])).header("Authorization", args[1]);
    var bytes = Files.readAllBytes(Path.of(args[2]));
    var requests = List.of(
        base.copy().POST(BodyPublishers.ofByteArray(bytes)),
        base.copy().POST(BodyPublishers.ofInputStream(() -> new ByteArrayInputStream(bytes))),
        base.copy().POST(BodyPublishers.ofByteArray(bytes)).expectContinue(true),
        base.copy().POST(BodyPublishers.ofByteArray(new byte[9_000_000])),
        base.copy().POST(BodyPublishers.ofByteArray(bytes)));
    for (var request : requests) {
      System.out.println(client.send(request.build(), BodyHandlers.ofString()).statusCode());
    }
  }
}
