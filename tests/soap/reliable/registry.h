// A small service with WS-ReliableMessaging, for gSOAP's soapcpp2.
#import "soap12.h"
#import "wsrm.h"

//gsoap reg schema namespace: urn:example:registry
//gsoap reg schema form: qualified
//gsoap reg service style: document
//gsoap reg service encoding: literal

// As a service has them: Note is one-way, and LookUp responds.
//gsoap reg service method-action: Note urn:example:registry:Note
int reg__Note(char *text, void);

//gsoap reg service method-action: LookUp urn:example:registry:LookUp
int reg__LookUp(char *text, struct reg__LookUpResponse { char *text; } *);

// As a source uses them: it reads the acknowledgements in an answer, whatever that has in its Body.
struct reg__Entry { char *text; };
int __reg__Tell(struct reg__Entry *reg__Entry, struct __reg__TellResponse { } *);
