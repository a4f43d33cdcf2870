import { execFileSync } from 'node:child_process';
import { randomBytes, sign } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export interface Identity {
  cert: string;
  key: string;
}

/** A certificate with its key. One without an issuer signs itself, and can serve as an authority. */
export function issue({
  by,
  days = 90,
  names = 'IP:127.0.0.1',
}: { by?: Identity; days?: number; names?: string } = {}) {
  const cwd = mkdtempSync(join(tmpdir(), 'quayside-authority-'));
  try {
    if (by) writeFileSync(join(cwd, 'issuer'), by.cert + by.key);
    const options = [
      `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -days ${days}`,
      `-subj /CN=${randomBytes(4).toString('hex')} -addext subjectAltName=${names}`,
      ...(by ? ['-CA issuer -addext basicConstraints=CA:false'] : []),
    ];
    execFileSync('openssl', options.join(' ').split(' '), { cwd, stdio: 'pipe' });
    return { cert: readFileSync(join(cwd, 'cert'), 'utf8'), key: readFileSync(join(cwd, 'key'), 'utf8') };
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

/** The body with which a member adds a certificate over HTTP. */
export function newCertificateOf(member: string, { cert, key }: Identity = issue()) {
  const signature = sign('sha256', Buffer.from(`Quayside certificate of ${member}`), key).toString('base64');
  return { name: 'Archive', certificate: cert, signature };
}
