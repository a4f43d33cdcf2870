import { type Database, onlyRow, type Sql } from '../../platform/database.js';
import type { Log } from '../../platform/log.js';
import { Routine } from '../../platform/routine.js';
import { ignore, unlessAborted } from '../../sdk/protocol/waiting.js';
import type { Witness, WitnessNote } from '../amqp/witness.js';

export interface Standing {
  incarnation: number;
  pulse: number;
  isFromDump: boolean;
  isBeingRestored: boolean;
}

export const standingSql = `
  SELECT incarnation, pulse, NOT continuity.xmin = written_by AS "isFromDump",
    EXISTS (SELECT FROM restores WHERE finished_at IS NULL) AS "isBeingRestored"
  FROM registry, continuity`;

/** Raises the pulse, which also makes a database from a dump count as whole again. */
export const pulseSql =
  'UPDATE continuity SET pulse = pulse + 1, pulsed_at = now(), written_by = pg_current_xact_id()::xid';

export const noteColumns = `
  (SELECT incarnation FROM registry), pulse, (SELECT version FROM registry),
  (SELECT coalesce(max(id), 0) FROM channels) AS "lastChannel", (SELECT coalesce(max(id), 0) FROM readers) AS "lastReader"`;

const pulseMs = 2000;

/** Why no gateway may work on a database until it has been through `quayside restore`, given what was seen of it earlier. */
export function breakIn(
  standing: Standing,
  seen?: Pick<Standing, 'incarnation' | 'pulse'>,
): string | undefined {
  if (standing.isBeingRestored) return 'A restore of the database has not finished';
  if (standing.isFromDump) return 'The database was loaded from a backup';
  const isBehind =
    seen &&
    (seen.incarnation === standing.incarnation
      ? seen.pulse > standing.pulse
      : seen.incarnation > standing.incarnation);
  return isBehind ? 'The database has been set back to an earlier state' : undefined;
}

/** The database as it is, and what RabbitMQ remembers of it. */
export function consultWitness(
  database: Database,
  witness: Witness,
): Promise<{ standing: Standing; note?: WitnessNote }> {
  return database.transaction(async (sql) => {
    await sql.query("SELECT pg_advisory_xact_lock(hashtext('quayside witness'))");
    const note = await witness.read();
    return { note, standing: await loadStanding(sql) };
  });
}

export async function loadStanding(sql: Sql): Promise<Standing> {
  return onlyRow(await sql.query<Standing>(standingSql));
}

/**
 * Keeps a gateway off a database that has gone back in time. It would give out sequences a second time, and
 * readers would drop the new messages as repeats of those that RabbitMQ still has.
 */
export class Continuity {
  private readonly breaking = new AbortController();
  private routine: Routine | undefined;
  private hasConsulted = false;
  private pulse = 0;

  constructor(
    private readonly database: Database,
    private readonly witness: Witness,
    private readonly incarnation: number,
    private readonly log: Log,
  ) {}

  get broken(): AbortSignal {
    return this.breaking.signal;
  }

  async start(): Promise<void> {
    this.expect()(await loadStanding(this.database));
    // A gateway starts without RabbitMQ too, and consults it once it is there.
    await this.keepUp().catch(ignore);
    this.broken.throwIfAborted();
    this.routine = new Routine('Keeping the witness in RabbitMQ', pulseMs, this.log, (signal) =>
      unlessAborted(this.keepUp(), signal),
    );
  }

  async stop(): Promise<void> {
    await this.routine?.stop();
  }

  /** Returns the check for a standing that is read after this call. It throws at a break, and ever after. */
  expect(): (standing: Standing) => void {
    const seen = { incarnation: this.incarnation, pulse: this.pulse };
    return (standing) => {
      if (standing.incarnation > seen.incarnation)
        this.breaking.abort(
          new Error('The database has been restored, so the gateway must be started again'),
        );
      this.refuse(breakIn(standing, seen));
      this.pulse = Math.max(this.pulse, standing.pulse);
    };
  }

  private refuse(cause: string | undefined): void {
    if (cause) this.breaking.abort(new Error(`${cause}. Stop every gateway, and run "quayside restore".`));
    this.broken.throwIfAborted();
  }

  private async keepUp(): Promise<void> {
    await this.witness.attend();
    if (!this.hasConsulted) {
      const { standing, note } = await consultWitness(this.database, this.witness);
      this.refuse(breakIn(standing, note));
      this.hasConsulted = true;
    }
    this.broken.throwIfAborted();
    const [note] = await this.database.query<WitnessNote>(
      `${pulseSql} WHERE xmin = written_by AND pulse >= $1 AND $2 = (SELECT incarnation FROM registry) RETURNING ${noteColumns}`,
      [this.pulse, this.incarnation],
    );
    if (!note) return;
    this.pulse = Math.max(this.pulse, note.pulse);
    await this.witness.write(note);
  }
}
