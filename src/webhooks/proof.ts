import { createHash, createHmac, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import type { ForgeName } from '../domain/settings.ts';

export type Sender = Exclude<ForgeName, 'git'>;

/** What the headers show. A signature can be judged only once it has been given the whole body. `kept` is that body, if it is small. */
export type Proof =
  | { readonly kind: 'missing' | 'wrong' }
  | { readonly kind: 'offered'; update(chunk: Buffer): void; holds(kept: Buffer | null): boolean };

/** The header that carries each forge's proof, and what the forge's form calls the secret. */
export const PROOFS: Readonly<Record<Sender, { header: string; field: string }>> = {
  gitea: { header: 'X-Gitea-Signature', field: 'Secret' },
  github: { header: 'X-Hub-Signature-256', field: 'Secret' },
  gitlab: { header: 'X-Gitlab-Token', field: 'Secret token' },
  azure: { header: 'Authorization', field: 'Basic authentication password' },
};

const WRONG: Proof = { kind: 'wrong' };

function signature(hex: string | undefined, secret: string): Proof {
  if (hex === undefined) return WRONG;
  const hmac = createHmac('sha256', secret);
  const fits = (digest: Buffer): boolean => timingSafeEqual(digest, Buffer.from(hex, 'hex'));
  return {
    kind: 'offered',
    update: (chunk) => void hmac.update(chunk),
    holds(kept) {
      if (fits(hmac.digest())) return true;
      // Of a form, Gitea signs only this field.
      const payload = new URLSearchParams(kept?.toString()).get('payload');
      return payload !== null && fits(createHmac('sha256', secret).update(payload).digest());
    },
  };
}

function password(given: Buffer, secret: string): Proof {
  // Digests have one length, so the time taken does not tell the secret's.
  const digest = (value: Buffer | string): Buffer => createHash('sha256').update(value).digest();
  if (!timingSafeEqual(digest(given), digest(secret))) return WRONG;
  return { kind: 'offered', update: () => {}, holds: () => true };
}

export function proofIn(headers: IncomingHttpHeaders, forge: Sender, secret: string): Proof {
  const value = headers[PROOFS[forge].header.toLowerCase()];
  if (typeof value !== 'string' || value === '') return { kind: 'missing' };
  switch (forge) {
    case 'gitea':
      return signature(/^[0-9a-f]{64}$/i.exec(value)?.[0], secret);
    case 'github':
      return signature(/^sha256=([0-9a-f]{64})$/i.exec(value)?.[1], secret);
    case 'gitlab':
      // Node reads a header's bytes as Latin-1.
      return password(Buffer.from(value, 'latin1'), secret);
    case 'azure': {
      const login = Buffer.from(/^Basic +(\S+)$/i.exec(value)?.[1] ?? '', 'base64');
      const colon = login.indexOf(':');
      return colon === -1 ? WRONG : password(login.subarray(colon + 1), secret);
    }
  }
}
