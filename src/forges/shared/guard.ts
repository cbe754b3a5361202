import type * as z from 'zod';
import { LaneFault } from '../../domain/errors.ts';
import type { Check } from '../../domain/pulls.ts';
import { wallMs } from '../../domain/time.ts';
import type { ForgeContext } from './context.ts';
import { withEtags } from './etags.ts';
import { checkOpen, exchange, type Outgoing, type Reply } from './exchange.ts';
import { LostReply, NotNow, TimedOut } from './faults.ts';
import { rateLimitOf } from './rate-limit.ts';
import { openRoute, type Route } from './route.ts';
import { messageIn, plainLine, plainLines } from './words.ts';

// Every request to a forge passes through here.
// - A read is tried again after a 5xx or a broken connection. A write never is: it throws `LostReply`.
// - A request that was turned away (token, rate limit) is sent again once that can help, unless it is a merge.
// - A merge never waits and is never repeated, since the checks made just before it would have gone stale.

const READ_RETRY_DELAYS_MS = [200, 1000];
const LONGEST_WAIT_MS = 60_000;
const MOST_WAITS = 3;
const MOST_REDIRECTS = 3;
const SLOW_TOKEN_MS = 3000;

export type CallKind = 'read' | 'write' | 'merge';

export interface GuardOptions {
  /** The forge's name, for messages. */
  readonly name: string;
  /** No request leaves this URL's origin. */
  readonly apiUrl: string;
  readonly authorize: (token: string) => Record<string, string>;
  /** Whether the token itself was refused. By default, any 401. */
  readonly refusesToken?: (reply: Reply, kind: CallKind) => boolean;
  /** Whether a reply that looks like a success is in fact a refusal by the rate limit. */
  readonly hidesRateLimit?: (reply: Reply) => boolean;
  /** For a forge whose rate limit does not count a reply of "not modified". */
  readonly usesEtags?: boolean;
}

export interface Guard {
  /** Takes GET for a read, and all else for a write. Resolves only with a 2xx or a 4xx. */
  readonly fetch: typeof fetch;
  /** The same, for a call whose method does not tell its kind. Run a merge inside `mergeOnce`. */
  fetchAs(kind: CallKind): typeof fetch;
  /**
   * For a merge that has to read first. Call it before those reads, and its result inside `mergeOnce`: that
   * throws `NotNow` if any request has had to wait in between.
   */
  watchForWaits(): () => void;
  /** The time on the forge's last successful reply, in whole seconds. The lane's own, if that had none. */
  forgeTimeMs(): number;
  /** An error body from the forge, as one short line with no secret. */
  words(body: unknown): string;
  /** The same for a name, a title or a summary, which is never taken for JSON or a page. */
  line(text: string): string;
  /** The same for a report, whole and with its lines. */
  report(text: string): string;
  /** A link that someone else supplied, if it is a web address with no secret in it. */
  link(url: string | null | undefined, base?: string): string | null;
  /** The fault for a status that the caller has no meaning for. `what` reads like "GET /path". */
  unexpected(what: string, status: number, body: unknown): LaneFault;
  /** Throws a `LaneFault` if the data does not fit. */
  parse<T>(what: string, schema: z.ZodType<T>, data: unknown): T;
}

/** A check as the forge worded it, made safe to show. */
export function safeCheck(guard: Guard, { name, state, summary, url }: Check): Check {
  return { name: guard.line(name), state, summary: guard.line(summary), url: guard.link(url) };
}

export function createGuard(context: Omit<ForgeContext, 'access'>, options: GuardOptions): Guard {
  const { tokens, secrets, clock, logger, closed } = context;
  const { name, refusesToken = (reply: Reply): boolean => reply.status === 401 } = options;
  const origin = new URL(options.apiUrl).origin;
  const words = (body: unknown): string => plainLine(messageIn(body), secrets);
  const answered = (what: string, status: number, body: unknown): string =>
    `${name} answered ${status} to ${what}: ${words(body) || 'no reason given'}`;
  let quietUntilMs = 0;
  let pauses = 0;
  let repliedAtMs: number | null = null;
  let route: Promise<Route> | undefined;
  const sendOnce = async (call: Outgoing): Promise<Reply> =>
    exchange(call, await (route ??= openRoute(origin, context)), { clock, closed, words });
  const ask = options.usesEtags ? withEtags(sendOnce) : sendOnce;

  async function pause(delayMs: number): Promise<void> {
    await clock.sleep(delayMs, closed);
    checkOpen(closed);
    pauses++;
  }

  function limited(Fault: typeof LaneFault): LaneFault {
    const waitMs = Math.max(0, quietUntilMs - clock.nowMs());
    const message = `${name} limits the rate of calls, and wants none for ${Math.ceil(waitMs / 1000)} s.`;
    return new Fault('remote', message, 'Wait. If it recurs, raise `poll_interval`.', waitMs);
  }

  async function awaitTurn(kind: CallKind): Promise<void> {
    while (quietUntilMs > clock.nowMs()) {
      const waitMs = quietUntilMs - clock.nowMs();
      if (waitMs > LONGEST_WAIT_MS) throw limited(LaneFault);
      if (kind === 'merge') throw limited(NotNow);
      await pause(waitMs);
    }
  }

  async function tokenFor(kind: CallKind): Promise<string | null> {
    const askedAtMs = clock.nowMs();
    const token = await tokens.current();
    if (kind !== 'merge' || clock.nowMs() - askedAtMs < SLOW_TOKEN_MS) return token;
    const message = `A new token for ${name} was slow to come just before a merge, so its checks went stale.`;
    throw new NotNow('remote', message, `Wait. If it recurs, check that ${name} is up.`);
  }

  /** The reply is a redirect only where that must not be followed. */
  async function follow(call: Outgoing, kind: CallKind, token: string | null): Promise<Reply> {
    const headers = new Headers(call.headers);
    for (const [key, value] of Object.entries(token ? options.authorize(token) : {})) headers.set(key, value);
    let { url } = call;
    for (let hops = 0; ; hops++) {
      const reply = await ask({ ...call, url, headers });
      logger.debug({ method: call.method, path: url.pathname, status: reply.status }, 'forge call');
      // Any other redirect would turn a write into a GET, whose 200 would pass for success.
      const followed = call.method === 'GET' ? [301, 302, 303, 307, 308] : [307, 308];
      if (!followed.includes(reply.status) || refusesToken(reply, kind)) return reply;
      const next = URL.parse(reply.headers.get('location') ?? '', url.href);
      if (next?.origin !== origin || hops === MOST_REDIRECTS) return reply;
      url = next;
    }
  }

  function notFollowed(Fault: typeof LaneFault, address: string): LaneFault {
    return new Fault(
      'remote',
      `${name} pointed to ${words(address.replace(/\?.*/, ''))}, where the lane does not follow with its token.`,
      'If the repository or the forge has moved, update `repo` and `api_url`.',
    );
  }

  async function send(call: Outgoing, kind: CallKind): Promise<Reply> {
    if (call.url.origin !== origin) throw notFollowed(LaneFault, call.url.href);
    const what = `${call.method} ${call.url.pathname}`;
    const retryDelaysMs = kind === 'read' ? [...READ_RETRY_DELAYS_MS] : [];
    let mayRenew = true;
    let waits = 0;
    const retryOrThrow = async (fault: unknown): Promise<void> => {
      const delayMs = retryDelaysMs.shift();
      if (delayMs === undefined) throw fault;
      await pause(delayMs);
    };
    for (;;) {
      const token = await tokenFor(kind);
      await awaitTurn(kind);
      const reply = await follow(call, kind, token).catch(retryOrThrow);
      if (!reply) continue;
      const hidden = options.hidesRateLimit?.(reply) ?? false;
      const limit = rateLimitOf(hidden ? { ...reply, status: 429 } : reply, wallMs(clock));
      if (limit.waitMs > 0) quietUntilMs = Math.max(quietUntilMs, clock.nowMs() + limit.waitMs);

      if (limit.refused) {
        if (limit.waitMs > LONGEST_WAIT_MS || ++waits > MOST_WAITS) throw limited(LaneFault);
        if (kind === 'merge') throw limited(NotNow);
      } else if (refusesToken(reply, kind)) {
        tokens.forget();
        const renewed = mayRenew && (await tokens.current()) !== token;
        mayRenew = false;
        if (renewed && kind !== 'merge') continue;
        throw new (renewed ? NotNow : LaneFault)(
          'auth',
          `${name} refused the token: ${words(reply.text) || reply.status}`,
          'Supply a valid token. A `token_file` is read again with no restart.',
        );
      } else if (reply.status >= 500 || reply.status === 408) {
        const message = answered(what, reply.status, reply.text);
        const Fault = reply.status === 502 || reply.status === 504 ? TimedOut : LostReply;
        await retryOrThrow(new Fault('remote', message, `Check that ${name} is up.`, limit.waitMs));
      } else if (reply.status >= 300 && reply.status < 400) {
        // These two may come after the work was done.
        const Fault = reply.status === 302 || reply.status === 303 ? LostReply : LaneFault;
        throw notFollowed(Fault, reply.headers.get('location') ?? 'another address');
      } else {
        if (reply.status < 300) repliedAtMs = Date.parse(reply.headers.get('date') ?? '') || wallMs(clock);
        return reply;
      }
    }
  }

  function guarded(kind: CallKind | null): typeof fetch {
    return async (input, init) => {
      const request = new Request(input, init);
      const { method, headers } = request;
      const body = request.body === null ? null : await request.arrayBuffer();
      const call = { method, headers, body, url: new URL(request.url) };
      const reply = await send(call, kind ?? (method === 'GET' ? 'read' : 'write'));
      return new Response(reply.text === '' ? null : reply.text, reply);
    };
  }

  return {
    fetch: guarded(null),
    fetchAs: guarded,
    watchForWaits() {
      const before = pauses;
      return () => {
        if (pauses === before) return;
        const message = `${name} made the lane wait just before a merge, so its checks went stale.`;
        throw new NotNow(
          'remote',
          message,
          `Wait. If it recurs, check that ${name} is up, and raise \`poll_interval\`.`,
        );
      };
    },
    forgeTimeMs: () => repliedAtMs ?? wallMs(clock),
    words,
    line: (text) => plainLine(text, secrets),
    report: (text) => plainLines(text, secrets),
    link(text, base) {
      const url = text ? URL.parse(text, base) : null;
      return url && /^https?:$/.test(url.protocol) && secrets.redact(url.href) === url.href ? url.href : null;
    },
    unexpected(what, status, body) {
      const message = answered(what, status, body);
      if (status === 401 || status === 403) {
        // A token with more rights may have been put in the file since.
        tokens.forget();
        return new LaneFault('auth', message, `Give the token the rights that the page on ${name} lists.`);
      }
      const remedy = 'Check `repo`, `api_url` and the branch, and that the token may see the repository.';
      return new LaneFault('remote', message, remedy);
    },
    parse(what, schema, data) {
      const parsed = schema.safeParse(data);
      if (parsed.success) return parsed.data;
      const [issue] = parsed.error.issues;
      const problem = words(`${issue?.path.join('.') || 'the body'}: ${issue?.message}`);
      throw new LaneFault(
        'remote',
        `${name}'s answer to ${what} was not understood (${problem}).`,
        `Check that \`forge\` is right and that \`api_url\` leads to ${name}'s API.`,
      );
    },
  };
}
