const stylesheet = (template: string): string => `<xsl:stylesheet version="3.0" exclude-result-prefixes="#all"
  xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
  xmlns:cac="urn:oasis:names:specification:ubl:schema:xsd:CommonAggregateComponents-2"
  xmlns:cbc="urn:oasis:names:specification:ubl:schema:xsd:CommonBasicComponents-2">
  <xsl:output omit-xml-declaration="yes"/>
  <xsl:template match="/*">${template}</xsl:template>
</xsl:stylesheet>`;

/** From a UBL invoice to what a ledger would want of it. */
export const mapping = stylesheet(`
  <bill number="{cbc:ID}" issued="{cbc:IssueDate}" currency="{cbc:DocumentCurrencyCode}">
    <xsl:for-each select="cac:AccountingSupplierParty | cac:AccountingCustomerParty">
      <party role="{local-name()}" city="{cac:Party/cac:PostalAddress/cbc:CityName}">
        <xsl:value-of select="cac:Party/cac:PartyLegalEntity/cbc:RegistrationName"/>
      </party>
    </xsl:for-each>
    <xsl:for-each select="cac:InvoiceLine">
      <line quantity="{cbc:InvoicedQuantity}" amount="{cbc:LineExtensionAmount}">
        <xsl:value-of select="cac:Item/cbc:Name"/>
      </line>
    </xsl:for-each>
    <due><xsl:value-of select="cac:LegalMonetaryTotal/cbc:PayableAmount"/></due>
  </bill>`);

/** Keeps a core busy for a good part of a second on any document. */
export const slow = stylesheet(
  '<sum><xsl:value-of select="sum((1 to 2000000 + count(*)) ! (. mod 7))"/></sum>',
);
