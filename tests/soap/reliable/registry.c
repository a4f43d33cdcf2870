/*
 * Either end of a sequence, on gSOAP's wsrm plugin. It prints one line for each thing that it receives.
 *
 *   registry serve PORT
 *   registry tell|ask URL SOAP_VERSION USER PASSWORD COUNT
 */
#include <signal.h>
#include "soapH.h"
#include "wsrm.nsmap"
#include "wsaapi.h"
#include "wsrmapi.h"

static const char *user, *password;

static struct soap *as_member(struct soap *soap) {
  soap->userid = user;
  soap->passwd = password;
  return soap;
}

static void require(struct soap *soap, int holds) {
  if (holds) return;
  soap_print_fault(soap, stderr);
  exit(1);
}

/* Whatever is lost on the way is tried again; a fault ends the program. */
static int is_lost(struct soap *soap, int error) {
  require(soap, error != SOAP_FAULT && error != SOAP_CLI_FAULT && error != SOAP_SVR_FAULT);
  if (error) usleep(10000);
  return error;
}

static int awaits_acknowledgement(soap_wsrm_sequence_handle sequence) {
  for (ULONG64 index = 0; index < sequence->num; index++)
    if (sequence->messages[index]) return 1;
  return 0;
}

static void request_acknowledgement(struct soap *soap, soap_wsrm_sequence_handle sequence) {
  struct wsrm__AckRequestedType requested;
  struct __reg__TellResponse response;
  const char *action = SOAP_NAMESPACE_OF_wsrm "/AckRequested";
  soap->header = NULL;
  soap_wsa_request(soap, soap_wsa_rand_uuid(soap), sequence->to, action);
  soap_default_wsrm__AckRequestedType(soap, &requested);
  requested.Identifier = (char *)sequence->id;
  soap->header->wsrm__AckRequested = &requested;
  soap->header->__sizeAckRequested = 1;
  is_lost(soap, soap_call___reg__Tell(as_member(soap), sequence->to, action, NULL, &response));
  soap->header = NULL;
}

/* Goes on past messages that are lost, and now and then has the plugin send again what is not acknowledged. */
static void tell(struct soap *soap, soap_wsrm_sequence_handle sequence, int count) {
  const char *action = "urn:example:registry:Note";
  for (int number = 1; number <= count; number++) {
    char text[16];
    struct reg__Entry entry = {text};
    struct __reg__TellResponse response;
    snprintf(text, sizeof text, "%d", number);
    soap->header = NULL;
    /* No MessageID, which would hide a repeat that the sequence had let through. */
    require(soap, !soap_wsrm_request_acks(soap, sequence, NULL, action));
    is_lost(soap, soap_call___reg__Tell(as_member(soap), sequence->to, action, &entry, &response));
    while ((number % 10 == 0 || number == count) && awaits_acknowledgement(sequence)) {
      soap_wsrm_resend(soap, sequence, 0, 0);
      request_acknowledgement(soap, sequence);
    }
  }
}

/* Sends each request again until it has the response. */
static void ask(struct soap *soap, soap_wsrm_sequence_handle sequence, int count) {
  const char *action = "urn:example:registry:LookUp";
  for (int number = 1; number <= count; number++) {
    char text[16];
    struct reg__LookUpResponse response;
    snprintf(text, sizeof text, "%d", number);
    do require(soap, !soap_wsrm_request_num(soap, sequence, soap_wsa_rand_uuid(soap), action, number));
    while (is_lost(soap, soap_call_reg__LookUp(as_member(soap), sequence->to, action, text, &response)));
    printf("%s as reply " SOAP_ULONG_FORMAT "\n", response.text, soap->header->wsrm__Sequence->MessageNumber);
  }
}

static void be_source(struct soap *soap, int asks, const char *url, int count) {
  soap_wsrm_sequence_handle sequence;
  do soap->header = NULL;
  while (is_lost(soap, soap_wsrm_create_offer(as_member(soap), url, NULL, asks ? NULL : "", 600000, NoDiscard,
                                              soap_wsa_rand_uuid(soap), &sequence)));
  (asks ? ask : tell)(soap, sequence, count);
  while (is_lost(soap, soap_wsrm_close(as_member(soap), sequence, soap_wsa_rand_uuid(soap))));
  require(soap, !awaits_acknowledgement(sequence));
  while (is_lost(soap, soap_wsrm_terminate(as_member(soap), sequence, soap_wsa_rand_uuid(soap))));
}

static void serve(struct soap *soap, int port) {
  soap->bind_flags = SO_REUSEADDR;
  require(soap, soap_valid_socket(soap_bind(soap, "127.0.0.1", port, 100)));
  puts("listening");
  while (soap_valid_socket(soap_accept(soap))) {
    soap_serve(soap);
    soap_end(soap);
  }
}

int reg__Note(struct soap *soap, char *text) {
  if (soap_wsrm_check_send_empty_response(soap)) return soap->error;
  puts(text);
  return SOAP_OK;
}

int reg__LookUp(struct soap *soap, char *text, struct reg__LookUpResponse *response) {
  if (soap_wsrm_check(soap)) return soap->error;
  puts(text);
  if (!strcmp(text, "nobody")) return soap_wsrm_sender_fault(soap, "No such person", NULL);
  response->text = text;
  return soap_wsrm_reply(soap, soap_wsa_rand_uuid(soap), "urn:example:registry:LookUpResponse");
}

int __reg__Tell(struct soap *soap, struct reg__Entry *entry, struct __reg__TellResponse *response) {
  return SOAP_NO_METHOD;
}

int SOAP_ENV__Fault(struct soap *soap, char *code, char *text, char *actor, struct SOAP_ENV__Detail *detail,
                    struct SOAP_ENV__Code *code12, struct SOAP_ENV__Reason *reason, char *node, char *role,
                    struct SOAP_ENV__Detail *detail12) {
  return soap_send_empty_response(soap, 202);
}

int main(int count, char **given) {
  struct soap *soap = soap_new1(SOAP_C_UTFSTRING);
  signal(SIGPIPE, SIG_IGN);
  setlinebuf(stdout);
  soap_register_plugin(soap, soap_wsa);
  soap_register_plugin(soap, soap_wsrm);
  if (count == 3) {
    serve(soap, atoi(given[2]));
    return 1;
  }
  soap_set_version(soap, strcmp(given[3], "1.1") ? 2 : 1);
  user = given[4];
  password = given[5];
  be_source(soap, !strcmp(given[1], "ask"), given[2], atoi(given[6]));
  return 0;
}
