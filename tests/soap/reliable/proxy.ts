import { Random } from '../../../bench/chaos/random.js';
import { runs } from '../../properties/seed.js';
import { answer, type Call } from '../../support/endpoint.js';

const mishaps = ['lose request', 'lose answer', 'repeat', 'delay'] as const;

/** The handler of an endpoint that passes requests on, but loses, repeats and reorders some, as a seed decides. */
export class UnreliableProxy {
  readonly met = new Set<(typeof mishaps)[number]>();
  /** Called when the server has answered, and the client has not heard of it. If it returns true, it never does. */
  intercept: (request: string) => Promise<boolean> | boolean = () => false;
  private readonly random: Random;
  private plan: ((typeof mishaps)[number] | 'pass')[] = [];
  private readonly delayed = new Map<number, Call>();

  constructor(
    name: string,
    /** Requests go to these in turn. */
    public origins: string[],
    /** How rare mishaps are; without it there are none. */
    private readonly oneIn?: number,
  ) {
    this.random = new Random(runs(1).seed, name);
  }

  readonly handle = async (call: Call, index: number) => {
    const fate = this.nextFate();
    if (fate !== 'pass') this.met.add(fate);
    // Two later requests overtake it.
    if (fate === 'delay') this.delayed.set(index + 2, call);
    const copies = { 'lose request': [], delay: [], repeat: [0, 1], 'lose answer': [0], pass: [0] }[fate];
    const [result] = await Promise.all(copies.map((copy) => this.pass(call, index + copy)));
    const late = this.delayed.get(index);
    if (late) await this.pass(late, index);
    const isLost = !result || (await this.intercept(call.body.toString())) || fate === 'lose answer';
    if (isLost) call.response.destroy();
    else answer(call, result.status, { 'content-type': result.type }, result.body);
  };

  /** Shuffled rounds, so that every mishap comes whatever the seed. */
  private nextFate() {
    if (!this.oneIn) return 'pass';
    const passes = Array.from({ length: mishaps.length * (this.oneIn - 1) }, () => 'pass' as const);
    if (this.plan.length === 0) this.plan = this.random.shuffled([...mishaps, ...passes]);
    return this.plan.pop()!;
  }

  private async pass({ request, headers, body }: Call, turn: number) {
    const kept = Object.entries(headers).filter(([name]) =>
      /^(authorization|content-type|soapaction)$/.test(name),
    );
    try {
      const url = new URL(request.url!, this.origins[turn % this.origins.length]);
      const response = await fetch(url, {
        method: 'POST',
        headers: kept as [string, string][],
        body: new Uint8Array(body),
      });
      const type = response.headers.get('content-type') ?? 'text/plain';
      return { status: response.status, type, body: Buffer.from(await response.arrayBuffer()) };
    } catch {
      return undefined;
    }
  }
}
