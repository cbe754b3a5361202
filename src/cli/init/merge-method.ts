import type { Env } from '../../config/paths.ts';
import { TOKEN_VARIABLES } from '../../daemon/connect.ts';
import { createLogger } from '../../daemon/logger.ts';
import { withProbe } from '../../daemon/probe.ts';
import { systemClock } from '../../daemon/system-clock.ts';
import { messageOf } from '../../domain/errors.ts';
import type { BranchRules } from '../../domain/pulls.ts';
import { createSecrets } from '../../domain/redaction.ts';
import { asSentence } from '../../domain/sentences.ts';
import type { LaneSettings, MergeMethodName } from '../../domain/settings.ts';
import { unlessStopped } from '../interrupt.ts';

const DEADLINE_MS = 8000;

export interface MethodChoice {
  /** Null leaves the key out. */
  readonly method: MergeMethodName | null;
  /** For whoever ran `init`. */
  readonly note: string | null;
}

export function chooseMethod({ merge, squash }: BranchRules['forbidden']): MethodChoice {
  if (!merge) return { method: null, note: null };
  const why = asSentence(merge.reason);
  return squash
    ? { method: null, note: `The branch allows neither merge commits nor squashing. ${why} ${merge.remedy}` }
    : { method: 'squash', note: `\`merge_method\` is squash, which the branch allows. ${why}` };
}

function unread(why: string): MethodChoice {
  return {
    method: null,
    note: `Could not read the branch's rules. ${asSentence(why)}\n\`merge-lane doctor\` will read them, and say if the branch needs \`merge_method: squash\`.`,
  };
}

/** Asks the forge, if a token is at hand. No answer is no error, since `init` must work offline. */
export async function askForMethod(
  { access, branch }: Pick<LaneSettings, 'access' | 'branch'>,
  env: Env,
  deadline = AbortSignal.timeout(DEADLINE_MS),
): Promise<MethodChoice> {
  if (!TOKEN_VARIABLES[access.forge].some((name) => env[name]?.trim())) return unread('No token is set.');
  const secrets = createSecrets();
  const tools = { access, env, secrets, clock: systemClock, logger: createLogger(secrets, 'silent') };
  try {
    const rules = await withProbe(tools, ({ host, remote }) => {
      const read = async () => host?.rules.read(branch ?? (await remote.defaultBranch()));
      return unlessStopped(read(), deadline);
    });
    return chooseMethod(rules?.forbidden ?? {});
  } catch (error) {
    return unread(deadline.aborted ? 'The forge did not answer in time.' : secrets.redact(messageOf(error)));
  }
}
