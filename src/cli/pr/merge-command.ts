import { resolve } from 'node:path';
import { detectForge } from '../../config/repo-url.ts';
import { connect } from '../../daemon/connect.ts';
import { createLogger } from '../../daemon/logger.ts';
import { systemClock } from '../../daemon/system-clock.ts';
import { UsageError } from '../../domain/errors.ts';
import { createSecrets } from '../../domain/redaction.ts';
import type { AccessSettings, MergeMethodName } from '../../domain/settings.ts';
import { EXIT } from '../exit-codes.ts';
import { createOutput } from '../text/output.ts';
import { safeLine } from '../text/safe-text.ts';
import { mergePull } from './merge-pull.ts';

export interface PrMergeOptions {
  readonly repo: string;
  readonly sha?: string;
  readonly forge?: string;
  readonly apiUrl?: string;
  readonly tokenFile?: string;
  readonly mergeMethod: MergeMethodName;
  readonly holdLabel: string;
}

export async function runPrMerge(number: string, options: PrMergeOptions): Promise<number> {
  const access = accessOf(options);
  const request = {
    pr: parseNumber(number),
    sha: parseSha(options.sha),
    method: options.mergeMethod,
    holdLabel: options.holdLabel,
  };
  const secrets = createSecrets();
  const clock = systemClock;
  const { hosted } = await connect({
    access,
    env: process.env,
    secrets,
    clock,
    logger: createLogger(secrets),
  });
  if (!hosted?.host) {
    throw new UsageError(
      'Plain git has no pull requests to merge.',
      'Name the forge with --forge, or land a branch with `merge-lane run`.',
    );
  }
  const { end, message } = await mergePull(request, { forge: hosted, host: hosted.host, clock });
  const line = safeLine(secrets.redact(message));
  if (end === 'done') createOutput().print(line);
  else process.stderr.write(`merge-lane: ${line}\n`);
  return EXIT[end];
}

function accessOf({ repo, forge, apiUrl, tokenFile }: PrMergeOptions): AccessSettings {
  return {
    repo,
    forge: detectForge(repo, forge),
    apiUrl: apiUrl ?? null,
    tokenFile: tokenFile === undefined ? null : resolve(tokenFile),
    githubApp: null,
    ssh: { keyFile: null, knownHostsFile: null },
  };
}

function parseNumber(text: string): number {
  const pr = Number(/^[#!]?(\d{1,9})$/.exec(text.trim())?.[1]);
  if (pr > 0) return pr;
  throw new UsageError(
    `"${safeLine(text)}" is not a PR's number.`,
    'Give a number such as 12, and any head with --sha.',
  );
}

// An empty value is most often an unset variable, and must not turn the pin off.
function parseSha(text: string | undefined): string | null {
  if (text === undefined) return null;
  const sha = text.trim().toLowerCase();
  if (/^[0-9a-f]{7,64}$/.test(sha)) return sha;
  throw new UsageError(`--sha "${safeLine(text)}" is not a commit's SHA.`, 'Give 7 to 64 hex digits.');
}
