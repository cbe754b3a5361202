import assert from 'node:assert/strict';
import type { Env } from '../../config/paths.ts';
import { TOKEN_VARIABLES } from '../../daemon/connect.ts';
import { createLogger } from '../../daemon/logger.ts';
import { withProbe } from '../../daemon/probe.ts';
import { systemClock } from '../../daemon/system-clock.ts';
import { messageOf } from '../../domain/errors.ts';
import type { ApprovalRules } from '../../domain/pulls.ts';
import { createSecrets } from '../../domain/redaction.ts';
import { asSentence } from '../../domain/sentences.ts';
import type { LaneSettings } from '../../domain/settings.ts';
import { unlessStopped } from '../interrupt.ts';
import { chooseMethod, type MethodChoice } from './choices.ts';

const DEADLINE_MS = 8000;

export interface Answers extends MethodChoice {
  /** Null if they were not read. */
  readonly approvals: ApprovalRules | null;
}

function unread(why: string): Answers {
  return {
    method: null,
    approvals: null,
    note: `Could not read the branch's rules. ${asSentence(why)}\n\`merge-lane doctor\` will read them, and say if the branch needs \`merge_method: squash\`.`,
  };
}

/** Asks the forge, if a token is at hand. No answer is no error, since `init` must work offline. */
export async function askForge(
  { access, branch }: Pick<LaneSettings, 'access' | 'branch'>,
  env: Env,
  deadline = AbortSignal.timeout(DEADLINE_MS),
): Promise<Answers> {
  if (!TOKEN_VARIABLES[access.forge].some((name) => env[name]?.trim())) return unread('No token is set.');
  const secrets = createSecrets();
  const tools = { access, env, secrets, clock: systemClock, logger: createLogger(secrets, 'silent') };
  try {
    return await withProbe(tools, async ({ host, remote }) => {
      assert(host, 'only a forge is asked');
      const name = branch ?? (await unlessStopped(remote.defaultBranch(), deadline));
      const { forbidden } = await unlessStopped(host.rules.read(name), deadline);
      const readApprovals = async () => unlessStopped(host.rules.readApprovalRules(name), deadline);
      return { ...chooseMethod(forbidden), approvals: await readApprovals().catch(() => null) };
    });
  } catch (error) {
    return unread(deadline.aborted ? 'The forge did not answer in time.' : secrets.redact(messageOf(error)));
  }
}
