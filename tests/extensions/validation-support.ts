import type { Gateway } from '../../sdk/index.js';
import { unique } from '../support/system.js';
import { stylesheet } from './stylesheets-support.js';

export function xsd(namespace: string, content: string, attributes = '') {
  const target = namespace && `targetNamespace="${namespace}" xmlns="${namespace}"`;
  return `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" elementFormDefault="qualified" ${target} ${attributes}>
${content}
</xs:schema>`;
}

export const permitSchema = {
  entry: 'main/permit.xsd',
  files: {
    'main/permit.xsd': xsd(
      'urn:permit',
      `<xs:import namespace="urn:places" schemaLocation="../common/places.xsd"/>
      <xs:element name="permit"><xs:complexType><xs:sequence>
        <xs:element name="town" type="places:Town"/>
        <xs:element name="seats" type="xs:positiveInteger" maxOccurs="unbounded"/>
      </xs:sequence></xs:complexType></xs:element>`,
      'xmlns:places="urn:places"',
    ),
    'common/places.xsd': xsd(
      'urn:places',
      `<xs:simpleType name="Town"><xs:restriction base="xs:string">
        <xs:enumeration value="Mérida"/><xs:enumeration value="Lugo"/>
      </xs:restriction></xs:simpleType>`,
    ),
  },
};

export function permit(seats: unknown = 12, town = 'Mérida') {
  return `<permit xmlns="urn:permit">\n  <town>${town}</town>\n  <seats>${seats}</seats>\n</permit>`;
}

export function single(content: string | object) {
  return {
    entry: 'entry',
    files: { entry: typeof content === 'string' ? content : JSON.stringify(content) },
  };
}

export const applicantSchema = single({
  type: 'object',
  required: ['name'],
  properties: { name: { enum: ['Café Sol', 'Bar Luna'] }, seats: { type: 'integer' } },
  additionalProperties: false,
});

/** As a Schematron compiler would write it. */
export const seatRules = single(
  stylesheet(`<xsl:template match="/" xmlns:svrl="http://purl.oclc.org/dsdl/svrl">
    <svrl:schematron-output><xsl:for-each select="//*:seats">
      <xsl:if test=". > 100"><svrl:failed-assert id="FIRE-1" flag="fatal" test=". le 100" location="{path()}">
        <svrl:text>At most 100
          seats</svrl:text></svrl:failed-assert></xsl:if>
      <xsl:if test=". = 13"><svrl:successful-report test=". = 13" location="{path()}"/></xsl:if>
      <xsl:if test=". > 50"><svrl:failed-assert role="WARNING" test=". le 50" location="{path()}"/></xsl:if>
    </xsl:for-each></svrl:schematron-output>
  </xsl:template>`),
);

export async function upload(owner: Gateway, source: Parameters<Gateway['resources']['upload']>[1]) {
  return (await owner.resources.upload(unique('resource'), source)).name;
}

export async function validated(owner: Gateway, settings: object) {
  const { name } = await owner.channels.create({ name: unique('channel'), allowUnread: true });
  await owner.extensions.enable(name, 'validation', settings);
  return name as string;
}

/** The errors of a call, or none if it succeeds. */
export function errorsOf(call: Promise<unknown>) {
  return call.then(
    () => [],
    (error) => error.details?.errors ?? Promise.reject(error),
  );
}
