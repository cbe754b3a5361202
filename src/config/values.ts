import { isIP } from 'node:net';
import bytes from 'bytes';
import parseDuration from 'parse-duration';
import * as z from 'zod';
import { isBranchName } from '../domain/ref-names.ts';

// The kinds of value that the configuration holds. Every scalar arrives as the text that was typed, so that
// a branch called 1.10 stays "1.10"; numbers and switches are read here.

export function refuse(context: z.RefinementCtx, message: string, remedy: string): never {
  context.addIssue({ code: 'custom', message, params: { remedy } });
  return z.NEVER;
}

/** A refinement's cause, which follows the value, and its remedy. */
export function because(message: string, remedy: string): { message: string; params: { remedy: string } } {
  return { message, params: { remedy } };
}

export const Text = z
  .string()
  .refine((text) => text.trim() !== '', because('is empty', 'Give it a value.'))
  .refine((text) => !text.includes('\0'), because('holds a NUL character', 'Remove that character.'));

export const Path = Text.meta({ title: 'path' });
export const Command = Text.meta({ title: 'command' });

export const Switch = z.preprocess((value) => {
  if (typeof value !== 'string') return value;
  if (/^(true|yes|on)$/i.test(value)) return true;
  return /^(false|no|off)$/i.test(value) ? false : value;
}, z.boolean());

function asNumber(value: unknown): unknown {
  return typeof value === 'string' && /^[+-]?\d+(\.0)?$/.test(value.trim()) ? Number(value) : value;
}

export function count(most: number): z.ZodType<number> {
  return z.preprocess(asNumber, z.int().min(1).max(most));
}

export const WholeNumber = z.preprocess(asNumber, z.int());

/** A list, or its one item alone. */
export function listOf<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z
    .preprocess((value) => (typeof value === 'string' ? [value] : value), z.array(item))
    .meta({ shorthand: true });
}

// The library skips what it cannot read, so that "1x30m" and "1,5h" would pass as something else.
const DURATION =
  /^(\d+(\.\d+)? ?(ms|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) ?)+$/i;

function readDuration(text: string, context: z.RefinementCtx, others = ''): number {
  const ms = DURATION.test(text.trim()) ? parseDuration(text) : null;
  const remedy = `Write a number and a unit (ms, s, m, h, d, w), such as 90s, 30m or 1h30m${others}.`;
  if (ms === null) {
    return refuse(context, /^[\d.]+$/.test(text) ? 'has no unit' : 'is not a duration', remedy);
  }
  if (ms < 1) return refuse(context, 'is no time at all', remedy);
  if (ms > 100 * 365 * 86_400_000) return refuse(context, 'is more than a century', remedy);
  return Math.round(ms);
}

export const Duration = z
  .string()
  .transform((text, context) => readDuration(text, context))
  .meta({ title: 'duration' });

export const AutoOrDuration = z
  .string()
  .transform((text, context) =>
    /^auto$/i.test(text.trim()) ? 'auto' : readDuration(text, context, ', or write auto'),
  )
  .meta({ title: '`auto`, or a duration' });

export const DeleteOrDuration = z
  .string()
  .transform((text, context) => (text === 'delete' ? 0 : readDuration(text, context, ', or write delete')))
  .meta({ title: '`delete`, or a duration' });

export const Size = z
  .string()
  .transform((text, context) => {
    if (text === '0') return 0;
    const [, amount, prefix] = /^(\d+(?:\.\d+)?) ?(?:([kmgt])(?:i?b|i)?|b)$/i.exec(text.trim()) ?? [];
    const size = amount === undefined ? null : bytes.parse(`${amount}${prefix ?? ''}b`);
    const cause = /^[\d.]+$/.test(text) ? 'has no unit' : 'is not a size';
    return size ?? refuse(context, cause, 'Write a number and a unit, such as 500MiB or 2GiB.');
  })
  .meta({ title: 'size' });

export const ListenAddress = z
  .string()
  .transform((text, context) => {
    const [, v6, name, digits] = /^(?:\[(.+)\]:|([a-z0-9.-]+):)?(\d{1,5})$/i.exec(text.trim()) ?? [];
    const port = Number(digits);
    if (!(port <= 65_535) || (v6 !== undefined && isIP(v6) !== 6)) {
      return refuse(context, 'is not an address', 'Write host:port, such as 127.0.0.1:7337 or "[::1]:7337".');
    }
    return { host: (v6 ?? name ?? '127.0.0.1').toLowerCase(), port };
  })
  .meta({ title: 'host:port, or a port on 127.0.0.1', type: ['string', 'integer'] });

export const HostName = z
  .string()
  .toLowerCase()
  .refine(
    (name) => /^[\w-]+(\.[\w-]+)*$/.test(name),
    because('is not the name of a host', 'Give the name alone, with no scheme, port, path or wildcard.'),
  );

/** Links are made by adding to it, and are shown to everyone who can read a PR. */
export const PublicUrl = z
  .string()
  .transform((text, context) => {
    const url = URL.parse(text);
    if (url === null || !/^https?:$/.test(url.protocol))
      return refuse(context, 'is not an http or https URL', 'Write it like https://lane.example.com.');
    if (url.search + url.hash !== '')
      return refuse(context, 'has a query or a fragment', 'Leave out all from the ? or # on.');
    url.pathname = url.pathname.replace(/\/*$/, '/');
    url.search = url.hash = '';
    return url;
  })
  .meta({ title: 'URL' });

export const Login = z
  .string()
  .trim()
  .overwrite((name) => name.replace(/^@/, ''))
  .refine(
    (name) => /^[^,\p{Cc}]+$/u.test(name),
    because('is not one login', 'Write a list, with each login in quotes: ["renovate[bot]", "release-bot"].'),
  );

export const VariableName = z
  .string()
  .refine(
    (name) => /^[A-Za-z_]\w*$/.test(name),
    because('is not the name of a variable', 'Use letters, digits and _, with no digit first.'),
  );

export const CheckoutPath = Text.refine(
  (path) => {
    const parts = path.split('/').filter((part) => part !== '' && part !== '.');
    const escapes = parts.some((part) => part === '..' || part.toLowerCase() === '.git');
    return !/^[/~]/.test(path) && parts.length > 0 && !escapes;
  },
  because('is not a path inside the checkout', 'Give a path below its root, without `..` or `.git`.'),
);

/** By the rules of `git check-ref-format --branch`. */
export function isUsableBranch(name: string): boolean {
  return isBranchName(name) && !/\p{Cc}|^-|^(@|HEAD)$/u.test(name);
}

export const BranchName = z
  .string()
  .overwrite((name) => name.replace(/^refs\/heads\//, ''))
  .refine(isUsableBranch, because('is not a valid branch name', 'Name the branch as `git branch` shows it.'));

export const LaneName = z
  .string()
  .refine(
    (name) => /^[A-Za-z0-9][\w.-]{0,63}$/.test(name) && isUsableBranch(name),
    because(
      'cannot name a lane, since it becomes part of folder and branch names',
      'Use up to 64 letters, digits, dots, dashes and underscores, with a letter or digit first.',
    ),
  );

export const NameOfGate = z
  .string()
  .refine(
    (name) => /^[A-Za-z0-9][\w.-]{0,63}$/.test(name),
    because(
      'cannot name a gate, since it becomes the name of a folder',
      'Use up to 64 letters, digits, dots, dashes and underscores, with a letter or digit first.',
    ),
  );
