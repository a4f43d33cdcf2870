import { type Markup, xml } from '../../../extensions/soap/markup.js';
import { actionOf, operations, ownNamespace } from '../../../extensions/soap/names.js';
import { faultAction } from './answers.js';

const literal = (name: string, base: string): Markup => xml`
          <xs:element name="${name}" minOccurs="0">
            <xs:complexType>
              <xs:simpleContent>
                <xs:extension base="xs:${base}"><xs:attribute name="contentType" type="xs:string"/></xs:extension>
              </xs:simpleContent>
            </xs:complexType>
          </xs:element>`;

const schema = xml`
    <xs:schema targetNamespace="${ownNamespace}" elementFormDefault="qualified"
        xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:q="${ownNamespace}">
      <xs:complexType name="Message">
        <xs:annotation><xs:documentation>One of: Text, Bytes, or XML of your own.</xs:documentation></xs:annotation>
        <xs:sequence>${literal('Text', 'string')}${literal('Bytes', 'base64Binary')}
          <xs:any namespace="##other" processContents="lax" minOccurs="0" maxOccurs="unbounded"/>
        </xs:sequence>
      </xs:complexType>
      <xs:element name="Send" type="q:Message"/>
      <xs:element name="SendResponse">
        <xs:complexType>
          <xs:sequence>
            <xs:element name="Id" type="xs:string"/>
            <xs:element name="Status" type="xs:string"/>
            <xs:element name="Sequence" type="xs:long" minOccurs="0"/>
            <xs:element name="Recipients" type="xs:int" minOccurs="0"/>
          </xs:sequence>
        </xs:complexType>
      </xs:element>
      <xs:element name="Request" type="q:Message"/>
      <xs:element name="RequestResponse" type="q:Message"/>
      <xs:element name="Problem">
        <xs:complexType>
          <xs:sequence>
            <xs:element name="Code" type="xs:string"/>
            <xs:element name="Retryable" type="xs:boolean"/>
            <xs:element name="RetryAfterMs" type="xs:long" minOccurs="0"/>
            <xs:element name="Id" type="xs:string" minOccurs="0"/>
            <xs:element name="RejectedBy" type="xs:string" minOccurs="0"/>
            <xs:element name="Recipient" type="xs:string" minOccurs="0"/>
            <xs:element name="Error" minOccurs="0" maxOccurs="unbounded">
              <xs:complexType>
                <xs:sequence>
                  <xs:element name="Field" type="xs:string" minOccurs="0"/>
                  <xs:element name="Message" type="xs:string"/>
                </xs:sequence>
              </xs:complexType>
            </xs:element>
          </xs:sequence>
        </xs:complexType>
      </xs:element>
    </xs:schema>`;

const messages = [...operations.flatMap((name) => [name, `${name}Response`]), 'Problem'].map(
  (name) => xml`
  <wsdl:message name="${name}"><wsdl:part name="${name === 'Problem' ? 'fault' : 'parameters'}" element="q:${name}"/></wsdl:message>`,
);

/** An input's action is its soapAction. Were it stated here too, zeep would write each addressing header twice. */
const portType = xml`
  <wsdl:portType name="Channel">${operations.map(
    (name) => xml`
    <wsdl:operation name="${name}">
      <wsdl:input message="q:${name}"/>
      <wsdl:output message="q:${name}Response" wsam:Action="${actionOf(`${name}Response`)}"/>
      <wsdl:fault name="Problem" message="q:Problem" wsam:Action="${faultAction}"/>
    </wsdl:operation>`,
  )}
  </wsdl:portType>`;

const bindings = [
  { name: 'Soap11', soap: 'soap' },
  { name: 'Soap12', soap: 'soap12' },
];

function binding({ name, soap }: (typeof bindings)[number]): Markup {
  return xml`
  <wsdl:binding name="${name}" type="q:Channel">
    <wsp:PolicyReference URI="#Policy"/>
    <${soap}:binding style="document" transport="http://schemas.xmlsoap.org/soap/http"/>${operations.map(
      (operation) => xml`
    <wsdl:operation name="${operation}">
      <${soap}:operation soapAction="${actionOf(operation)}"/>
      <wsdl:input><${soap}:body use="literal"/></wsdl:input>
      <wsdl:output><${soap}:body use="literal"/></wsdl:output>
      <wsdl:fault name="Problem"><${soap}:fault name="Problem" use="literal"/></wsdl:fault>
    </wsdl:operation>`,
    )}
  </wsdl:binding>`;
}

/** WSDL 1.1, document/literal, importing nothing. */
export function writeWsdl(channel: string, address: string, assertions: Markup[]): string {
  const ports = bindings.map(
    ({ name, soap }) => xml`
    <wsdl:port name="${name}" binding="q:${name}"><${soap}:address location="${address}"/></wsdl:port>`,
  );
  return xml`<?xml version="1.0" encoding="UTF-8"?>
<wsdl:definitions name="Quayside" targetNamespace="${ownNamespace}" xmlns:q="${ownNamespace}"
    xmlns:wsdl="http://schemas.xmlsoap.org/wsdl/"
    xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/"
    xmlns:soap12="http://schemas.xmlsoap.org/wsdl/soap12/"
    xmlns:wsp="http://www.w3.org/ns/ws-policy"
    xmlns:wsam="http://www.w3.org/2007/05/addressing/metadata"
    xmlns:wsu="http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-utility-1.0.xsd">
  <wsdl:documentation>Sends messages and requests to ${channel}.</wsdl:documentation>
  <wsp:Policy wsu:Id="Policy">
    <wsam:Addressing wsp:Optional="true"><wsp:Policy><wsam:AnonymousResponses/></wsp:Policy></wsam:Addressing>
    ${assertions}
  </wsp:Policy>
  <wsdl:types>${schema}
  </wsdl:types>${messages}${portType}${bindings.map(binding)}
  <wsdl:service name="Quayside">${ports}
  </wsdl:service>
</wsdl:definitions>
`.xml;
}
