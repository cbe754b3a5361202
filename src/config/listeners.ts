import { isIP } from 'node:net';
import { type DaemonSettings, nomadOf } from '../domain/settings.ts';
import { keyOfGate } from './gate-rules.ts';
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

function checkAddresses({ dashboard, webhooks, workers }: DaemonSettings): Problem[] {
  const listeners = [
    { key: 'dashboard', address: dashboard, name: 'dashboard', risk: 'the dashboard has no login' },
    { key: 'webhooks', address: webhooks, name: 'webhook listener', risk: 'the listener has no TLS' },
    { key: 'workers', address: workers, name: 'worker listener', risk: 'the listener has no TLS' },
  ];
  const problems: Problem[] = [];
  for (const [at, { key, address, risk }] of listeners.entries()) {
    if (address === null) continue;
    const report = (cause: string, remedy: string): number =>
      problems.push({ path: [key, 'listen'], cause, remedy });
    if (!address.allowRemote && !isLoopback(address.host))
      report(
        `${address.host} is beyond loopback, and ${risk}.`,
        'Listen on 127.0.0.1, or set `allow_remote: true`.',
      );
    const rival = listeners.slice(0, at).find((other) => other.address && collide(other.address, address));
    if (rival) report(`The ${rival.name} listens there.`, 'Give each a port of its own.');
  }
  return problems;
}

function checkWorkers({ workers, lanes }: DaemonSettings): Problem[] {
  if (workers !== null) {
    if (workers.url !== null || !['0.0.0.0', '::'].includes(workers.host)) return [];
    const cause = `A node cannot reach the daemon at ${workers.host}.`;
    const remedy = 'Add `url`, with the address that the nodes are to use.';
    return [{ path: ['workers', 'listen'], cause, remedy, restsOn: ['workers', 'url'] }];
  }
  return lanes.flatMap((lane) =>
    lane.gates
      .filter(nomadOf)
      .slice(0, 1)
      .map(({ name }) => ({
        path: ['lanes', lane.name, ...keyOfGate(name), 'nomad'],
        cause: 'Its jobs fetch the candidate from the daemon, which has no listener for them.',
        remedy:
          'Add `workers: { listen: 127.0.0.1:7339 }` at the top level, with an address that the nodes can reach.',
        restsOn: ['workers'],
      })),
  );
}

/** What is wrong with the listeners' addresses, or with having or lacking one. */
export function checkListeners(settings: DaemonSettings, input: unknown): Problem[] {
  const { webhooks, lanes } = settings;
  const problems = [...checkAddresses(settings), ...checkWorkers(settings)];
  if (webhooks === null) return problems;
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
