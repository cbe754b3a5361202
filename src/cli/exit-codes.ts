import { UnsupportedForge } from '../config/repo-url.ts';
import { Refusal, UsageError } from '../domain/errors.ts';

export const EXIT = {
  done: 0,
  refused: 1,
  headMoved: 2,
  unfinished: 3,
  unsupported: 5,
  usage: 64,
} as const;

export function exitCodeOf(error: unknown): number {
  if (error instanceof UsageError) return EXIT.usage;
  if (error instanceof UnsupportedForge) return EXIT.unsupported;
  if (error instanceof Refusal && error.code !== 'unreachable') return EXIT.refused;
  return EXIT.unfinished;
}
