import { describe, expect, test } from '@jest/globals';
import { Validator } from '@seriousme/openapi-schema-validator';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { password } from '../support/system.js';
import { form, formType, part } from './client.js';
import { documentedClient, formats } from './documented-client.js';
import { operationsOf } from './faults.js';
import { useScene } from './scene.js';
import { tourAlliances } from './tours/alliances.js';
import { tourAudit } from './tours/audit.js';
import { tourCases } from './tours/cases.js';
import { tourExtensions } from './tours/extensions.js';
import { tourHistory } from './tours/history.js';
import { tourKeys } from './tours/keys.js';
import { tourResources } from './tours/resources.js';
import { tourReplies } from './tours/replies.js';
import { tourFilters } from './tours/filters.js';
import { tourFeeds } from './tours/feeds.js';
import { tourWebhooks } from './tours/webhooks.js';
import { tourRouter } from './tours/router.js';
import { tourSoap } from './tours/soap.js';
import { tourTransactions } from './tours/transactions.js';
import { tourOverview } from './tours/overview.js';
import { tourCredentials } from './tours/credentials.js';
import { tourOperations } from './tours/operations.js';
import { tourTracking } from './tours/tracking.js';

const scene = useScene();
const fetchDocument = async () => (await scene.stranger.call('GET', '/openapi.json')).json;

describe('the OpenAPI document', () => {
  test('is valid OpenAPI 3.1, with valid schemas and an id for each operation', async () => {
    const document = await fetchDocument();
    const validator = new Validator();
    expect(await validator.validate(document)).toEqual({ valid: true });
    expect(validator.version).toBe('3.1');

    const operations = operationsOf(document);
    expect(new Set(operations.map(({ operationId }) => operationId)).size).toBe(operations.length);
    const ajv = new Ajv2020({ formats });
    const inputs = operations.flatMap(({ parameters, requestBody }) => [
      ...parameters,
      ...Object.values(requestBody?.content ?? {}),
    ]);
    for (const { schema = {} } of inputs) expect(() => ajv.compile(schema)).not.toThrow();
  });

  test('describes the real answer of every operation', async () => {
    const client = await documentedClient(await fetchDocument());
    const { call, params, uncalled } = client;
    const { stranger, admin, sender: owner, reader } = scene;
    for (const id of ['health', 'readiness', 'describeApi']) await call(stranger, id);

    await call(admin, 'metrics');

    // Members
    params.id = (await call(stranger, 'askToRegister', { name: 'guest', note: 'Please' })).id;
    await call(admin, 'approveRequest');
    const { invitation } = await call(admin, 'inviteMember');
    await call(stranger, 'acceptInvitation', { invitation, password });
    await call(stranger, 'logIn', { name: 'guest', password });
    await call(admin, 'registerMember', { name: 'invited' });
    await call(admin, 'changeQuotas', { channels: 3 });
    await call(await stranger.as('guest', password), 'logOut');
    await call(await stranger.as('guest', password), 'changePassword', {
      currentPassword: password,
      password,
    });
    const guest = await stranger.as('guest', password);
    for (const id of ['getOwnMember', 'getMember', 'listMembers', 'getPolicy']) await call(guest, id);

    // Channels and rights
    await call(owner, 'createChannel', { name: 'tour' });
    await call(owner, 'changeChannel', { description: 'A tour' });
    await call(admin, 'changePolicy', { channelApproval: true });
    params.id = (await call(guest, 'createChannel', { name: 'wish' })).id;
    await call(admin, 'rejectRequest', { reason: 'No' });
    params.id = (await call(guest, 'askForRight', { right: 'write' })).id;
    for (const id of ['getRequest', 'listRequests', 'withdrawRequest', 'listChannels']) await call(guest, id);
    await call(owner, 'changeSubscription', { maxAttempts: 9 });
    params.member = 'guest';
    await call(owner, 'changeSubscription', { right: 'write' });
    params.member = 'reader';
    for (const id of ['getChannel', 'listSubscribers']) await call(owner, id);
    await call(guest, 'listSubscriptions');

    // Moderation
    const body = form(part('name=body', 'text'), part('name=attachment', 'a plan'));
    const headers = { 'content-type': formType, 'quayside-type': 'a', 'quayside-expires-in-seconds': 600 };
    const send = async (client = guest) =>
      (params.id = (await call(client, 'send', undefined, { body, headers })).id);
    await send();
    for (const id of ['listHeld', 'getHeld', 'rejectHeld']) await call(owner, id);
    await send();
    for (const id of ['approveHeld', 'trackMessage']) await call(owner, id);
    await call(reader, 'downloadAttachment');
    for (const id of ['approveManyHeld', 'rejectManyHeld']) await call(owner, id, { all: true });

    // Receiving, and what goes wrong
    await call(stranger, 'sendAsVisitor');
    await call(owner, 'uploadAttachment');
    await call(owner, 'sendToMember');
    await call(owner, 'sendToMember');
    await send(owner);
    for (const [client, suffix] of [
      [reader, ''],
      [guest, 'InMailbox'],
    ] as const) {
      for (const verdicts of [['extend', 'retry'], ['reject'], ['acknowledge']]) {
        const { messages } = await call(client, `receive${suffix}`, { max: 1, waitSeconds: 10 });
        for (const verdict of verdicts)
          await call(client, verdict + suffix, { receipts: [messages[0].receipt] });
      }
    }
    await send(owner);
    await call(owner, 'withdrawMessage');
    params.id = (await call(reader, 'listDeadLetters')).items[0].id;
    await call(reader, 'getDeadLetter');
    await send(owner);
    for (const id of ['getSubscription', 'setAside']) await call(reader, id);
    await call(reader, 'redriveDeadLetters', { ids: ['none'] });
    await call(reader, 'discardDeadLetters', { all: true, reason: 'Enough' });

    // Problems, and the end
    await call(owner, 'createChannel', {}, {}, 400);
    await call(reader, 'acknowledge', { receipts: ['1.1.1.a'] }, {}, 409);
    await call(guest, 'unregisterMember', undefined, {}, 409);
    await call(owner, 'unsubscribe');
    await call(owner, 'send', undefined, {}, 422);
    await call(owner, 'destroyChannel');
    params.name = 'invited';
    await call(admin, 'unregisterMember');
    await call(admin, 'changePolicy', { channelApproval: false });
    for (const tour of [
      tourExtensions,
      tourResources,
      tourAudit,
      tourHistory,
      tourKeys,
      tourTracking,
      tourAlliances,
      tourCases,
      tourRouter,
      tourWebhooks,
      tourFeeds,
      tourFilters,
      tourReplies,
      tourSoap,
      tourTransactions,
      tourOverview,
      tourCredentials,
      tourOperations,
    ])
      await tour({ ...client, scene });
    expect([...uncalled]).toEqual([]);
  }, 120_000);
});
