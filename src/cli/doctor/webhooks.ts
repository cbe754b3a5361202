import { statSync } from 'node:fs';
import { createServer } from 'node:http';
import { readWebhookSecret } from '../../config/webhook-secret.ts';
import { UsageError } from '../../domain/errors.ts';
import type { WebhookSettings } from '../../domain/settings.ts';
import { authority, listen } from '../../system/listen.ts';
import { attempt, type Finding, ok, warning } from './finding.ts';

const SECRET = 'webhook secret';
const SHORTEST_SECRET = 16;

export function judgeSecret(file: string, { length, mode }: { length: number; mode: number }): Finding {
  if (length < SHORTEST_SECRET) {
    return warning(
      SECRET,
      `It has under ${SHORTEST_SECRET} characters, so it could be guessed.`,
      `Make another with \`openssl rand -hex 32 > ${file}\`, and give the forge the same.`,
    );
  }
  if ((mode & 0o004) !== 0)
    return warning(SECRET, `Every user may read ${file}.`, 'Set its permissions with `chmod 600`.');
  return ok(SECRET, `${file} holds one`);
}

async function checkAddress({ host, port }: WebhookSettings, daemonRuns: boolean): Promise<Finding> {
  const url = `http://${authority(host, port)}/hooks/<lane>`;
  if (port === 0) {
    return warning(
      'webhooks',
      'Port 0 is another port at each start, which the forge cannot know.',
      'Give a fixed port in `webhooks.listen`.',
    );
  }
  const place = { host, port, name: 'webhook listener', setBy: '`webhooks.listen`' };
  let inUse = false;
  const server = createServer().on('error', (error: NodeJS.ErrnoException) => {
    inUse = error.code === 'EADDRINUSE';
  });
  try {
    await (await listen(server, place, UsageError)).close();
  } catch (error) {
    if (!(inUse && daemonRuns)) throw error;
    return ok('webhooks', `the port of ${url} is in use, as it is while the daemon runs`);
  }
  return ok('webhooks', `the daemon can listen at ${url}`);
}

/** Whether the forge can reach the address shows only in its own list of deliveries. */
export async function examineWebhooks(webhooks: WebhookSettings, daemonRuns: boolean): Promise<Finding[]> {
  const file = webhooks.secretFile;
  return [
    await attempt(SECRET, async () =>
      judgeSecret(file, { length: readWebhookSecret(file).length, mode: statSync(file).mode }),
    ),
    await attempt('webhooks', () => checkAddress(webhooks, daemonRuns)),
  ];
}
