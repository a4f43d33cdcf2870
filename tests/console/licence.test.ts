/* People do everything in the browser. The SDK appears only as the agencies' own programs, those of the example. */
import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import { giveOpinions } from '../../examples/business-licence/agencies/advisers.js';
import { handleApplications } from '../../examples/business-licence/agencies/municipality.js';
import {
  advisers,
  applicationsChannel,
  memberName,
  opinionsChannel,
} from '../../examples/business-licence/agreement.js';
import { floorPlan } from '../../examples/business-licence/floor-plan.js';
import { schemas } from '../../examples/business-licence/schemas.js';
import { dossiersChannel } from '../../examples/business-licence/set-up.js';
import { password, useSystem } from '../support/system.js';
import { enter, ifChromium, press, type Seat, see, useBrowser } from './seat.js';

const opinionsChannels = advisers.map(opinionsChannel);
const fireChannel = opinionsChannel('fire-brigade');
const file = (name: string, mimeType: string, text: string) => ({
  name,
  mimeType,
  buffer: Buffer.from(text),
});
const application = (caseNumber: string, seats = 40) =>
  JSON.stringify({ caseNumber, business: 'Café Sol', seats, staff: 6, hasColdStore: true });

jest.setTimeout(120_000);

ifChromium('the licence case, in the browser', () => {
  const system = useSystem();
  const takeSeat = useBrowser(system);
  let administrator: Seat, municipality: Seat, portal: Seat, fireBrigade: Seat;
  beforeAll(() => void jest.spyOn(console, 'log').mockReturnValue());
  afterAll(() => void jest.restoreAllMocks());

  async function enable(
    channel: string,
    extension: string,
    fillIn?: (form: Seat['main']) => Promise<void>,
    seat = municipality,
  ) {
    await seat.open(`/channels/${channel}/extensions/${extension}`);
    await fillIn?.(seat.card('Settings'));
    await press(seat.main, 'Enable');
    await seat.card('Enabled').getByRole('link', { name: extension }).waitFor();
  }

  /** Adds an entry to a list in a form, and returns it. */
  async function add(form: Seat['main'], list: string, entries: Record<string, string>) {
    await form
      .getByRole('button', { name: `Add an entry to ${list}`, exact: true })
      .last()
      .click();
    const entry = form.getByRole('group', { name: new RegExp(`^${list} \\d`, 'i') }).last();
    await enter(entry, entries);
    return entry;
  }

  async function submit(caseNumber: string, seats?: number) {
    await portal.open(`/send?channel=${applicationsChannel}`);
    await enter(portal.main, {
      Type: 'licence.application',
      'Correlation id': caseNumber,
      Body: application(caseNumber, seats),
    });
    await portal.main
      .getByLabel('Attachments')
      .setInputFiles(file('floor-plan.svg', 'image/svg+xml', floorPlan));
    await press(portal.main, 'Send');
  }

  async function trace(seat: Seat, correlationId: string, channel: string, type: string) {
    await seat.page.getByRole('navigation', { name: 'Main' }).getByText('Where is my message?').click();
    await enter(seat.main, { 'Correlation id': correlationId, Channel: channel, Type: type });
    await press(seat.main, 'Search');
    await seat.main.getByRole('row').nth(2).waitFor({ state: 'detached' });
    await seat.row(correlationId).getByRole('link').first().click();
    return seat.card(`${type} on ${channel}`);
  }

  test('the administrator registers the agencies and uploads the schemas', async () => {
    administrator = await (await takeSeat()).logIn('admin');
    await administrator.open('/members');
    for (const agency of ['municipality', ...advisers] as const)
      await administrator.act('Register a member', { Name: memberName(agency), Password: password });
    await administrator.act('Register a member', { Name: memberName('portal') });
    const invitation = await administrator.secret();

    portal = await takeSeat();
    await press(portal.page, 'Accept an invitation');
    await enter(portal.page, { Invitation: invitation, Password: password });
    await press(portal.page, 'Accept an invitation');
    await see(portal.main, 'Nothing needs attention');

    for (const [name, schema] of Object.entries(schemas)) {
      await administrator.open('/resources');
      await enter(administrator.main, { Name: name });
      await administrator.main
        .getByLabel('Files')
        .setInputFiles(file('schema.json', 'application/json', schema));
      await press(administrator.main, 'Upload');
      await see(administrator.page, `Version 1 of ${name} is compiled`);
    }
  });

  test('the municipality opens channels, and grants rights', async () => {
    municipality = await (await takeSeat()).logIn(memberName('municipality'));
    async function create(entries: Record<string, string | boolean>) {
      await municipality.open('/channels');
      await municipality.act('New channel', entries);
    }
    await create({ Name: applicationsChannel, Collecting: true });
    await create({ Name: dossiersChannel, Collecting: true });
    for (const adviser of advisers) {
      await create({ Name: opinionsChannel(adviser), Moderation: 'none' });
      await municipality.act('Subscribe a member', { Member: memberName('municipality') });
      await municipality.act('Subscribe a member', { Member: memberName(adviser), Right: 'use' });
    }

    await portal.open(`/channels/${applicationsChannel}`);
    await portal.act('Ask for a right', { Note: 'For the licence form' });
    await municipality.open('/requests');
    await municipality.act('Approve', {}, municipality.row('For the licence form'));
    await municipality.open(`/channels/${applicationsChannel}`);
    await see(municipality.row(memberName('portal')), 'write');
  });

  test('it enables validation, a process, a composition, tracking and audit', async () => {
    async function requirePlan(form: Seat['main'], type: string) {
      const entry = await add(form, 'types', { Key: type, Resource: 'demo-application' });
      await add(entry, 'attachments', { 'Content type': 'image/svg+xml' });
    }
    await enable(applicationsChannel, 'validation', (form) => requirePlan(form, 'licence.application'));
    for (const channel of opinionsChannels) {
      await enable(channel, 'validation', async (form) => {
        await requirePlan(form, 'licence.opinion-request');
        await add(form, 'types', { Key: 'licence.opinion', Resource: 'demo-opinion' });
        if (channel !== fireChannel) return;
        const dryRun = municipality.card('Dry run');
        await enter(dryRun, { Type: 'licence.opinion', Body: '{"caseNumber": "BL-1", "finding": "Fine"}' });
        await press(dryRun, 'Try it');
        await see(dryRun.getByRole('row').filter({ hasText: 'rejected' }), 'favourable');
      });
    }

    const mailbox = `@${memberName('portal')}`;
    await enable(mailbox, 'process', (form) => enter(form, { 'Part of': applicationsChannel }), portal);
    await enable(applicationsChannel, 'process', async (form) => {
      const steps = advisers.flatMap((adviser) => [
        [`ask-${adviser}`, { channel: opinionsChannel(adviser), type: 'licence.opinion-request' }],
        [
          adviser,
          { channel: opinionsChannel(adviser), sender: memberName(adviser), type: 'licence.opinion' },
        ],
      ]);
      await press(form, 'As JSON');
      await enter(form, { 'Settings as JSON': JSON.stringify({ steps: Object.fromEntries(steps) }) });
      await press(form, 'As JSON');
      await add(form, 'steps', {
        Key: 'application',
        Sender: memberName('portal'),
        Type: 'licence.application',
      });
      await add(form, 'steps', { Key: 'decision', Channel: mailbox, Type: 'licence.decision' });
      const branches = advisers.map((adviser) => `(ask-${adviser}, ${adviser})`).join(' & ');
      await enter(form, { Pattern: `application, (${branches}), decision` });
    });
    await enable(dossiersChannel, 'composition', async (form) => {
      for (const channel of opinionsChannels) await add(form, 'from', { Channel: channel });
      await press(form, 'Add join');
      await enter(form, { Filter: 'message.type == "licence.opinion"', 'Timeout seconds': '172800' });
    });
    await enable(applicationsChannel, 'tracking');
    await enable(applicationsChannel, 'audit');

    await municipality.open('/flows');
    await municipality.main.getByText('As a table').click();
    await see(municipality.main, `${fireChannel} to ${dossiersChannel}, by composition`);
  });

  test('the portal applies, and the municipality moderates by keyboard', async () => {
    await handleApplications(await system.connect(memberName('municipality')));
    for (const adviser of advisers.filter((name) => name !== 'fire-brigade'))
      await giveOpinions(await system.connect(memberName(adviser)), adviser);

    await submit('BL-16', 0);
    await see(portal.main.getByRole('alert'), /seats/);
    for (const caseNumber of ['BL-16', 'BL-17']) {
      await submit(caseNumber);
      await portal
        .card(`licence.application on ${applicationsChannel}`)
        .getByRole('link', { name: caseNumber })
        .waitFor();
    }

    await municipality.open(`/moderation?channel=${applicationsChannel}`);
    const chosen = municipality.card('Chosen message');
    await see(chosen, '"BL-16"');
    await municipality.page.keyboard.press('r');
    await municipality.page.keyboard.type('The address is missing');
    await municipality.page.keyboard.press('Enter');
    await see(chosen, '"BL-17"');
    expect((await municipality.download('Download floor-plan.svg')).bytes.toString()).toBe(floorPlan);
    await municipality.page.keyboard.press('a');
    await see(municipality.main, 'No message awaits a decision');

    await portal.open('/messages?correlationId=BL-16');
    await portal.row('rejected').getByRole('link').first().click();
    await see(portal.main, 'The address is missing');
  });

  test("the case is traced to the fire brigade's failing program", async () => {
    fireBrigade = await (await takeSeat()).logIn(memberName('fire-brigade'));
    await fireBrigade.open(`/channels/${fireChannel}/subscriptions/${memberName('fire-brigade')}`);
    await fireBrigade.act('Change terms', { 'Max attempts': '2' });
    const program = await system.connect(memberName('fire-brigade'));
    await program.receive(fireChannel, () => Promise.reject(new Error('The plan archive is offline')), {
      onError() {},
    });

    await municipality.open('/cases');
    await see(municipality.row('BL-17'), `from ${memberName('fire-brigade')}`);
    const asSender = await trace(municipality, 'BL-17', fireChannel, 'licence.opinion-request');
    await see(asSender, 'Delivery failed 2 times');
    expect(await asSender.textContent()).not.toContain('plan archive');
    await see(
      await trace(fireBrigade, 'BL-17', fireChannel, 'licence.opinion-request'),
      'The plan archive is offline',
    );
    await program.close();
  });

  test('once that is mended, a redrive leads to the licence', async () => {
    await giveOpinions(await system.connect(memberName('fire-brigade')), 'fire-brigade');
    await fireBrigade.main.getByText('Go to the dead letter').click();
    await see(fireBrigade.card('Chosen message'), '"Café Sol"');
    await press(fireBrigade.main, 'Redrive');
    await see(fireBrigade.main, 'There are no dead letters');

    const programOfPortal = await system.connect(memberName('portal'));
    for await (const message of programOfPortal.messages(programOfPortal.mailbox)) {
      await message.acknowledge();
      if (message.type !== 'licence.decision') continue;
      expect(message.json()).toMatchObject({ caseNumber: 'BL-17', granted: true });
      break;
    }
    const repaired = await trace(municipality, 'BL-17', fireChannel, 'licence.opinion-request');
    await see(repaired, 'acknowledged');
    expect(await repaired.locator('.timeline strong').allTextContents()).toEqual([
      'Sent',
      'Published',
      'Dead-lettered',
      'Redriven',
    ]);
    await municipality.open('/cases');
    await see(municipality.main, 'No case is open');

    await municipality.open('/audit');
    await municipality.main.getByRole('link', { name: applicationsChannel }).click();
    await see(municipality.row('BL-17'), 'published');
    await administrator.open('/audit?action=redriveDeadLetters');
    await see(administrator.row(memberName('fire-brigade')), 'succeeded');
  });
});
