// One test file, so that these share a gateway: each file takes seconds to start its own.
import './door/envelopes.js';
import './door/credentials.js';
import './door/faults.js';
import './door/requests.js';
import './door/wsdl.js';
import './door/sdk-transport.js';
