import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { listen, type Server } from 'soap';

const wsdl = `<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/"
    xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:tns="urn:example:inspections" targetNamespace="urn:example:inspections">
  <types>
    <xs:schema targetNamespace="urn:example:inspections" elementFormDefault="qualified">
      <xs:element name="Inspect">
        <xs:complexType><xs:sequence><xs:element name="site" type="xs:string"/></xs:sequence></xs:complexType>
      </xs:element>
      <xs:element name="InspectResponse">
        <xs:complexType><xs:sequence><xs:element name="finding" type="xs:string"/></xs:sequence></xs:complexType>
      </xs:element>
    </xs:schema>
  </types>
  <message name="Inspect"><part name="parameters" element="tns:Inspect"/></message>
  <message name="InspectResponse"><part name="parameters" element="tns:InspectResponse"/></message>
  <portType name="Inspections">
    <operation name="Inspect"><input message="tns:Inspect"/><output message="tns:InspectResponse"/></operation>
  </portType>
  <binding name="Inspections" type="tns:Inspections">
    <soap:binding style="document" transport="http://schemas.xmlsoap.org/soap/http"/>
    <operation name="Inspect">
      <soap:operation soapAction=""/>
      <input><soap:body use="literal"/></input>
      <output><soap:body use="literal"/></output>
    </operation>
  </binding>
  <service name="Inspections">
    <port name="Port" binding="tns:Inspections"><soap:address location="http://127.0.0.1/inspections"/></port>
  </service>
</definitions>`;

function Inspect({ site }: { site: string }) {
  const Fault = { faultcode: 'soap:Client', faultstring: 'No such site', statusCode: 500 };
  if (site === 'nowhere') throw Object.assign(new Error(Fault.faultstring), { Fault });
  return { finding: `${site} is in order` };
}

/** A service of the npm package soap, which knows nothing of the gateway and wants this login. */
export async function serveInspections({ username, password, scheme }: Record<string, string>) {
  const http = createServer().listen(0, '127.0.0.1');
  await once(http, 'listening');
  const services = { Inspections: { Port: { Inspect } } };
  const server = await new Promise<Server>((resolve, reject) =>
    listen(http, '/inspections', services, wsdl, (error, made) => (error ? reject(error) : resolve(made))),
  );
  const basic = `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
  if (scheme === 'basic') server.authorizeConnection = ({ headers }) => headers.authorization === basic;
  else
    server.authenticate = (security) =>
      security?.UsernameToken?.Username === username && security.UsernameToken.Password.$value === password;
  return {
    url: `http://127.0.0.1:${(http.address() as AddressInfo).port}/inspections`,
    close: () => http.close().closeAllConnections(),
  };
}
