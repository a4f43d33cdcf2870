import { presentCredential } from '../../admin-service/registry/credentials.js';
import type { Authenticator } from '../../admin-service/sessions/authenticator.js';
import type { Sql } from '../../platform/database.js';
import { Routine } from '../../platform/routine.js';
import type { Notice } from '../../sdk/protocol/notices.js';
import { ignore } from '../../sdk/protocol/waiting.js';
import type { Core } from '../core.js';
import { postNotices } from '../journal/notices.js';

const dayMs = 86_400_000;
/** A warning is given once at each of these distances from the end. */
const warningDays = [1, 7, 30];

interface Expiry {
  /** Tells it from all others, and from its own successor. */
  subject: string;
  expiresAt: Date;
  since?: Date;
  memberIds: number[];
  notice: Notice;
}

/** Every gateway runs these chores, since each has its own callers and certificate. Returns how to stop them. */
export function startCredentialUpkeep(
  core: Core,
  authenticator: Authenticator,
  ownCertificateEnd: () => Date | undefined,
): () => Promise<void> {
  const { database, log } = core;
  const routines = [
    new Routine('Checking the callers that wait', 1000, log, () => authenticator.checkWatched()),
    new Routine('Noting the use of credentials', 60_000, log, () => noteUse(database, authenticator.used)),
    new Routine('Warning of expiry', 3_600_000, log, () => warnOfExpiry(core, ownCertificateEnd())),
    new Routine('Removing old sessions and credentials', 3_600_000, log, () => removeEnded(database)),
  ];
  return async () => {
    await Promise.all(routines.map((routine) => routine.stop()));
    await noteUse(database, authenticator.used).catch(ignore);
  };
}

async function noteUse(sql: Sql, used: Set<number>): Promise<void> {
  if (used.size === 0) return;
  const ids = [...used];
  used.clear();
  // Waiting for a row could deadlock with another gateway, which is noting the same.
  await sql.query(
    `UPDATE credentials SET last_used_at = now()
     WHERE id IN (SELECT id FROM credentials WHERE id = ANY ($1) FOR NO KEY UPDATE SKIP LOCKED)`,
    [ids],
  );
}

async function removeEnded(sql: Sql): Promise<void> {
  await sql.query('DELETE FROM sessions WHERE expires_at < now()');
  await sql.query(`DELETE FROM credentials WHERE least(ended_at, expires_at) < now() - interval '90 days'`);
  await sql.query('DELETE FROM expiry_warnings WHERE expires_at < now()');
}

async function warnOfExpiry(core: Core, ownCertificateEnd: Date | undefined): Promise<void> {
  const expiries = [
    ...ofCredentials(core),
    ...(await ofWebhooks(core)),
    ...(ownCertificateEnd ? [await ofGateway(core, ownCertificateEnd)] : []),
  ];
  for (const { subject, expiresAt, since, memberIds, notice } of expiries) {
    const leftMs = expiresAt.getTime() - Date.now();
    const days = warningDays.find((distance) => leftMs <= distance * dayMs);
    if (leftMs <= 0 || days === undefined) continue;
    // Whoever makes a key for two weeks need not be told that it ends within a month.
    if (since && expiresAt.getTime() - since.getTime() <= days * dayMs) continue;
    await core.database.transaction(async (sql) => {
      const claimed = await sql.query(
        'INSERT INTO expiry_warnings VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING 1',
        [subject, days, expiresAt],
      );
      if (claimed.length === 0) return;
      core.log.warn('A key or certificate is about to expire', { subject, expiresAt });
      await postNotices(
        sql,
        [...new Set(memberIds)].map((memberId) => ({ to: { memberId }, notice })),
      );
    });
  }
}

/** The administrator who issued one is told too, as its member may be an application that reads no notices. */
function ofCredentials({ view }: Core): Expiry[] {
  return view.allCredentials().flatMap((credential) => {
    const { id, expiresAt, isReplaced, memberId, issuerId, createdAt: since } = credential;
    if (!expiresAt || isReplaced) return [];
    const body = presentCredential(credential, view.member(memberId), view.member(issuerId));
    const notice = { type: 'quayside.credential.expiring', body } as const;
    return { subject: `credential ${id}`, expiresAt, since, memberIds: [memberId, issuerId], notice };
  });
}

async function ofWebhooks({ database, view }: Core): Promise<Expiry[]> {
  const rows = await database.query<{ readerId: number; end: string }>(
    `SELECT * FROM (SELECT reader_id AS "readerId", profile #>> '{clientCertificate,expiresAt}' AS "end" FROM webhooks)
       AS certificates WHERE "end" IS NOT NULL`,
  );
  return rows.flatMap(({ readerId, end }) => {
    const reader = view.reader(readerId);
    if (!reader) return [];
    return ofCertificate('webhook', view.channel(reader.channelId).name, new Date(end), [reader.memberId]);
  });
}

async function ofGateway({ database, presence }: Core, expiresAt: Date): Promise<Expiry> {
  const administrators = await database.query<{ id: number }>(
    `SELECT id FROM members WHERE role = 'administrator' AND ended_at IS NULL ORDER BY id`,
  );
  return ofCertificate(
    'gateway',
    presence.self.address,
    expiresAt,
    administrators.map(({ id }) => id),
  );
}

function ofCertificate(use: 'gateway' | 'webhook', place: string, end: Date, memberIds: number[]): Expiry {
  const body = { use, at: place, expiresAt: end.toISOString() };
  const subject = `${use} ${place} ${memberIds[0]} ${body.expiresAt}`;
  return { subject, expiresAt: end, memberIds, notice: { type: 'quayside.certificate.expiring', body } };
}
