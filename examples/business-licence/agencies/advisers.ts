import type { Gateway, Message } from 'quayside/sdk';
import { type Adviser, type Application, type Opinion, opinionsChannel } from '../agreement.js';
import { say } from '../../narration.js';

type Examination = (application: Application, floorPlan: string) => Omit<Opinion, 'caseNumber'>;

const examinations: Record<Adviser, Examination> = {
  'public-works': (_application, floorPlan) => {
    const favourable = floorPlan.includes('id="toilets"');
    return { favourable, finding: `the plan shows ${favourable ? 'toilets' : 'no toilets'}` };
  },
  'fire-brigade': ({ seats }, floorPlan) => {
    const exits = floorPlan.match(/class="exit"/g)?.length ?? 0;
    return { favourable: seats <= 30 * exits, finding: `the plan shows ${exits} exits for ${seats} seats` };
  },
  health: ({ hasColdStore }) => {
    return { favourable: hasColdStore, finding: `the kitchen has ${hasColdStore ? 'a' : 'no'} cold store` };
  },
  labour: ({ seats, staff }) => {
    return { favourable: seats <= 10 * staff, finding: `${staff} staff serve ${seats} seats` };
  },
};

/** Answers each request on the channel that it came by. A member never receives its own messages. */
export async function giveOpinions(gateway: Gateway, adviser: Adviser): Promise<void> {
  const channel = opinionsChannel(adviser);

  async function answer(request: Message): Promise<void> {
    const application = request.json<Application>();
    const { caseNumber } = application;
    const floorPlan = await request.readAttachment(0);
    const opinion: Opinion = { caseNumber, ...examinations[adviser](application, floorPlan.toString()) };

    say(adviser, `is ${opinion.favourable ? 'in favour' : 'against'}: ${opinion.finding}`);
    await gateway.send(channel, opinion, {
      type: 'licence.opinion',
      correlationId: caseNumber,
      idempotencyKey: caseNumber,
    });
  }

  await gateway.receive(channel, answer, { onError: (error) => say(adviser, `fails: ${String(error)}`) });
}
