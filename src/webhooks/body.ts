import type { IncomingMessage } from 'node:http';

export const LARGEST_BODY_BYTES = 25 * 1024 * 1024;
/** Enough for an event about a PR or a comment. Every connection may hold this much before it has proved anything. */
const KEPT_BYTES = 256 * 1024;

export type Body =
  | { readonly kind: 'too-large' | 'cut-short' }
  /** `bytes` is null for a body that was too large to keep. */
  | { readonly kind: 'whole'; readonly bytes: Buffer | null };

/** Shows `onChunk` all of the body, and keeps only a small one. */
export async function readBody(request: IncomingMessage, onChunk: (chunk: Buffer) => void): Promise<Body> {
  const declared = Number(request.headers['content-length'] ?? KEPT_BYTES);
  // One buffer, since a list of chunks could be made to hold an object for every byte.
  const kept = Buffer.allocUnsafe(declared > KEPT_BYTES ? 0 : declared);
  let size = 0;
  try {
    // The connection is still needed for the refusal.
    for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
      if (size + chunk.length > LARGEST_BODY_BYTES) return { kind: 'too-large' };
      onChunk(chunk);
      if (size < kept.length) chunk.copy(kept, size);
      size += chunk.length;
    }
  } catch {
    return { kind: 'cut-short' };
  }
  return { kind: 'whole', bytes: size > kept.length ? null : kept.subarray(0, size) };
}
