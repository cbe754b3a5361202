import { isIP } from 'node:net';
import type { DaemonSettings } from '../domain/settings.ts';
import { type Problem, valueAt } from './problems.ts';

interface Address {
  readonly host: string;
  readonly port: number;
}

function isLoopback(host: string): boolean {
  return host === 'localhost' || host === '::1' || (isIP(host) === 4 && host.startsWith('127.'));
}

/** Whether listening on the first host takes the port on the second too. */
function covers(host: string, other: string): boolean {
  if (host === other || host === '::') return true;
  if (host === '0.0.0.0') return isIP(other) !== 6;
  return host === 'localhost' && (other === '127.0.0.1' || other === '::1');
}

function collide(a: Address, b: Address): boolean {
  // Port 0 asks for any free one.
  return a.port === b.port && a.port !== 0 && (covers(a.host, b.host) || covers(b.host, a.host));
}

/** What is wrong with the addresses of the dashboard and the webhook listener, or with having the second. */
export function checkListeners({ dashboard, webhooks, lanes }: DaemonSettings, input: unknown): Problem[] {
  const problems: Problem[] = [];
  const listeners = [
    ['dashboard', dashboard, 'the dashboard has no login'],
    ['webhooks', webhooks, 'the listener has no TLS'],
  ] as const;
  for (const [key, listener, risk] of listeners) {
    if (listener === null || listener.allowRemote || isLoopback(listener.host)) continue;
    problems.push({
      path: [key, 'listen'],
      cause: `${listener.host} is beyond loopback, and ${risk}.`,
      remedy: 'Listen on 127.0.0.1, or set `allow_remote: true`.',
    });
  }
  if (webhooks === null) return problems;
  if (dashboard !== null && collide(dashboard, webhooks)) {
    problems.push({
      path: ['webhooks', 'listen'],
      cause: 'The dashboard listens there.',
      remedy: 'Give each a port of its own.',
    });
  }
  // A lane whose repository could not be read is not among the settings, and may be on a forge.
  const written = Object.keys(valueAt(input, ['lanes']) ?? {}).length;
  if (written > 0 && lanes.filter(({ access }) => access.forge === 'git').length === written) {
    problems.push({
      path: ['webhooks'],
      cause: 'Plain git sends no webhooks, and no lane is on a forge.',
      remedy: 'Remove it. If the host is a forge, name it with `forge`.',
      restsOn: ['lanes'],
    });
  }
  return problems;
}
