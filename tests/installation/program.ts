// What a user would write. It is compiled strictly against each installed package, and run against its gateway.
import assert from 'node:assert/strict';
import { connect, QuaysideError, type Sent } from 'quayside/sdk';
import { installationSql } from 'quayside/sdk/postgres';

const stylesheet = `
  <greeting xsl:version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">Hello, <xsl:value-of select="name"/></greeting>`;

async function main(url: string, password: string): Promise<void> {
  const name = `program-${process.pid}`;
  const admin = await connect({ url, member: 'admin', password });
  await admin.members.register({ name, password });
  const reader = await connect({ url, member: name, password });
  await admin.channels.create({ name });
  await admin.subscriptions.set(name, name, { right: 'read' });

  // A stylesheet is compiled and applied in worker processes, which must have been installed too.
  await admin.resources.upload(name, { entry: 'greet.xsl', files: { 'greet.xsl': stylesheet } });
  await admin.extensions.enable(name, 'transformation', { resource: name });

  const sent: Sent = await admin.send(name, '<name>Mérida</name>', { contentType: 'application/xml' });
  for await (const message of reader.messages(name)) {
    assert.equal(message.id, sent.id);
    console.log(message.text());
    break;
  }

  // @ts-expect-error If the package's types had decayed to `any`, this would compile.
  await assert.rejects(admin.channels.create({ name: 17 }), QuaysideError);
  assert.match(installationSql(), /CREATE TABLE/);
  await Promise.all([admin.close(), reader.close()]);
}

void main(process.argv[2] ?? '', process.env.PASSWORD ?? '');
