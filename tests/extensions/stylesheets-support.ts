export function stylesheet(declarations: string, version = '3.0') {
  return `<xsl:stylesheet version="${version}" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:xs="http://www.w3.org/2001/XMLSchema" exclude-result-prefixes="xs">
${declarations}
</xsl:stylesheet>`;
}

export function rootTemplate(content: string) {
  return `<xsl:template match="/">${content}</xsl:template>`;
}
