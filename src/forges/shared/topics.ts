import { createHash } from 'node:crypto';
import type { Answer } from './json-client.ts';
import { shorten } from './words.ts';

/** What `withTopic` adds to a body. Take it off the forge's limit to get `bodyLimit`. */
export const MARKER_LENGTH = 64;

// A digest, because a topic may be a test's name, and so hold anything.
export function topicKey(topic: string): string {
  return createHash('sha256').update(topic).digest('hex').slice(0, 32);
}

function marker(topic: string): string {
  return `<!-- merge-lane:${topicKey(topic)} -->`;
}

export function isNotice(body: string): boolean {
  return /^<!-- merge-lane:[0-9a-f]{32} -->/.test(body);
}

export function withTopic(topic: string, body: string, bodyLimit: number): string {
  return `${marker(topic)}\n\n${shorten(body, bodyLimit)}`;
}

/** A comment, or with a title an issue. */
interface Post {
  readonly author?: { readonly id: number | string } | null;
  readonly title?: string;
  readonly body: string;
}

/**
 * Calls `write`, with the lane's own post on the topic if it has one, unless that already reads as wanted.
 * Anyone can copy a marker, so the author must match; and a log that the lane quotes can hold one, so it
 * counts only at the very start.
 */
export async function ensurePost<T extends Post>(
  posts: readonly T[],
  wanted: { topic: string; authorId: number | string; title?: string; body: string },
  write: (own: T | undefined) => Promise<Answer>,
): Promise<void> {
  const start = marker(wanted.topic);
  const own = posts.find((post) => post.author?.id === wanted.authorId && post.body.startsWith(start));
  if (own && sameText(own.body, wanted.body) && sameText(own.title ?? '', wanted.title ?? '')) return;
  (await write(own)).expect();
}

/** Forges trim what they store, and some change its line ends. */
function sameText(stored: string, wanted: string): boolean {
  const normal = (text: string): string => text.replaceAll('\r\n', '\n').trim();
  return normal(stored) === normal(wanted);
}
