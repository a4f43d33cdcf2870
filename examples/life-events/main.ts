/*
 * Life-event notification: a citizen tells one agency, and every agency that needs to know is told.
 *
 *   population register ─┐                 ┌─▶ statistics     every topic, one field
 *   civil registrar ─────┼─▶ 80 topics of ─┼─▶ city           the owner's filter, also as an Atom feed
 *   labour office ───────┤   the service   ├─▶ library        two fields, and its own filter by type
 *   welfare office ──────┘                 └─▶ pension fund   its own filter on XML
 */
import { type Gateway, type Message, QuaysideError } from 'quayside/sdk';
import { parseStringPromise } from 'xml2js';
import { heading, say } from '../narration.js';
import { perform, type Stage } from '../stage.js';
import { type Agencies, setUp } from './set-up.js';
import { changeOfAddress, firstNoticeOfDeath, topics } from './topics.js';

const date = '2030-03-01';
const moves = [
  {
    type: 'move.permanent',
    person: 1001,
    address: { street: '4 Mill Lane', postcode: 'YO1 7HH', town: 'York' },
  },
  {
    type: 'move.temporary',
    person: 1002,
    address: { street: '9 Dock Street', postcode: 'LS10 1NA', town: 'Leeds' },
  },
  {
    type: 'move.permanent',
    person: 1003,
    address: { street: '2 Park Row', postcode: 'LS1 5HD', town: 'Leeds' },
  },
];

async function take(subscriber: Gateway, topic: string, count: number): Promise<Message[]> {
  const taken: Message[] = [];
  for await (const message of subscriber.messages(topic, { signal: AbortSignal.timeout(60_000) })) {
    await message.acknowledge();
    if (taken.push(message) === count) return taken;
  }
  throw new Error(`${subscriber.member} got ${taken.length} of ${count} messages on ${topic}`);
}

async function attempt(who: string, what: string, call: Promise<unknown>): Promise<void> {
  try {
    await call;
  } catch (error) {
    if (!(error instanceof QuaysideError) || error.code !== 'forbidden') throw error;
    say(who, `tries to ${what}, and is refused: ${error.message}`);
    return;
  }
  throw new Error(`${who} was allowed to ${what}`);
}

async function announceEverything(agencies: Agencies): Promise<void> {
  const others = topics.filter(({ name }) => ![changeOfAddress, firstNoticeOfDeath].includes(name));
  const received = await Promise.all(
    others.map(async ({ name, publisher }) => {
      await agencies[publisher].send(name, { person: 1004, date });
      return take(agencies.statistics, name, 1);
    }),
  );
  const bodies = new Set(received.flat().map((message) => message.text()));
  say('statistics', `gets an event on each of the other ${received.length} topics: ${[...bodies].join(' ')}`);
}

async function announceMoves({ city, library, 'population-register': register }: Agencies): Promise<void> {
  const sent = [];
  for (const { type, ...move } of moves) {
    sent.push(await register.send(changeOfAddress, { ...move, date }, { type }));
    say('register', `announces a ${type} of ${move.person} to ${move.address.town}`);
  }
  for (const message of await take(city, changeOfAddress, 2)) say('city', `gets ${message.text()}`);
  for (const message of await take(library, changeOfAddress, 2)) say('library', `gets ${message.text()}`);

  const { recipients } = await register.track(sent[0]?.id ?? '');
  say(
    'register',
    `tracks the first: ${recipients.map(({ member, status }) => `${member} ${status}`).join(', ')}`,
  );
  await attempt(
    'city',
    'lift its filter',
    city.subscriptions.set(changeOfAddress, city.member, { imposedFilter: null }),
  );
  await attempt('library', 'announce a move', library.send(changeOfAddress, { person: 1001 }));
}

async function announceDeaths({
  'civil-registrar': registrar,
  'pension-fund': fund,
}: Agencies): Promise<void> {
  for (const age of [41, 87]) {
    const notice = `<death xmlns="urn:example:death"><age>${age}</age></death>`;
    await registrar.send(firstNoticeOfDeath, notice, { contentType: 'application/xml' });
    say('registrar', `announces a death at ${age}`);
  }
  for (const message of await take(fund, firstNoticeOfDeath, 1))
    say('pension-fund', `gets ${message.text()}`);
}

/** As any feed reader would: plain HTTP, with Basic authentication. */
async function readFeed({ url, passwords }: Stage, { member }: Gateway): Promise<void> {
  const response = await fetch(`${url}/v1/channels/${changeOfAddress}/feed`, {
    headers: { authorization: `Basic ${btoa(`${member}:${passwords.get(member) ?? ''}`)}` },
  });
  if (!response.ok) throw new Error(`The feed answered ${response.status}`);
  const { feed } = (await parseStringPromise(await response.text())) as {
    feed: { entry: { title: string[] }[] };
  };
  say(
    'city',
    `finds ${feed.entry.length} of the ${moves.length} moves in its feed: ${feed.entry.flatMap(({ title }) => title).join(', ')}`,
  );
}

await perform(async (stage) => {
  const agencies = await setUp(stage);
  heading('Change of address');
  await announceMoves(agencies);
  heading('First notice of death');
  await announceDeaths(agencies);
  heading('The other topics');
  await announceEverything(agencies);
  heading('The Atom feed');
  await readFeed(stage, agencies.city);
});
