import { LaneFault } from '../../domain/errors.ts';
import type { CommitSha } from '../../domain/ids.ts';
import type { BranchRules, Obstacle, Pull } from '../../domain/pulls.ts';
import { withStop } from '../../domain/sentences.ts';
import type { MergeMethodName } from '../../domain/settings.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Forge, PullHost } from '../../ports/forge.ts';
import type { EXIT } from '../exit-codes.ts';

// Every merge call follows a fresh read. A busy forge is asked again; a lost reply is only ever read.

const RETRY_DELAYS_MS = [250, 500, 1000, 1000, 2000, 2000, 4000, 4000, 5000];
const CONFIRM_DELAYS_MS = [250, 500, 1000, 2000, 4000, 8000, 15_000, 30_000];

export interface MergeRequest {
  readonly pr: number;
  /** In lower case, and perhaps abbreviated. */
  readonly sha: string | null;
  readonly method: MergeMethodName;
  readonly holdLabel: string;
}

interface MergeResult {
  readonly end: keyof typeof EXIT;
  readonly message: string;
}

interface Ports {
  readonly forge: Forge;
  readonly host: PullHost;
  readonly clock: Clock;
}

export async function mergePull(request: MergeRequest, ports: Ports): Promise<MergeResult> {
  const { host, clock } = ports;
  const { pr, method } = request;
  const first = await readPull(pr, ports);
  if (!first) return refused(pr, 'there is no such PR');
  const early = verdictOn(first, request, first.target);
  if (early) return early;
  const { upToDateSetting, ...rules } = await host.rules.read(first.target);
  const obstacle = rules.obstacle ?? obstacleTo(method, rules.forbidden);
  if (obstacle) return refused(pr, `${withStop(obstacle.reason)} ${obstacle.remedy}`);
  const behind = refused(pr, `it is behind ${first.target}, which has the rule "${upToDateSetting}"`);

  // From here on an abbreviation stands for the one commit that it matched.
  const pin = request.sha === null ? null : first.head;
  let waitingFor: { readonly reason: string; readonly fault?: LaneFault } = { reason: '' };
  for (const delayMs of [0, ...RETRY_DELAYS_MS]) {
    await clock.sleep(delayMs);
    const pull = await readPull(pr, ports);
    if (!pull) return refused(pr, 'there is no such PR');
    const verdict = verdictOn(pull, { ...request, sha: pin }, first.target);
    if (verdict) return verdict;
    if (pull.behind) return behind;
    if (pull.readiness.kind !== 'ready') {
      waitingFor = pull.readiness;
      continue;
    }
    const outcome = await host.merges.merge(pr, pin, { method, message: null });
    switch (outcome.kind) {
      case 'merged':
        return merged(pull, outcome.commit);
      case 'head-moved':
        return { end: 'headMoved', message: `#${pr} was not merged: its head is no longer ${pull.head}.` };
      case 'behind':
        return behind;
      case 'refused':
        return refused(pr, outcome.reason);
      case 'unconfirmed':
        return confirm(pr, pin, outcome.reason, ports);
      case 'busy':
        waitingFor = outcome;
    }
  }
  // A rate limit is no refusal of this PR.
  if (waitingFor.fault) throw waitingFor.fault;
  return refused(pr, waitingFor.reason);
}

function obstacleTo(method: MergeMethodName, forbidden: BranchRules['forbidden']): Obstacle | undefined {
  const obstacle = forbidden[method];
  const other = method === 'merge' ? 'squash' : 'merge';
  if (!obstacle || forbidden[other]) return obstacle;
  return { ...obstacle, remedy: `Use --merge-method ${other}. Or else: ${obstacle.remedy}` };
}

/** What ends the attempt, if anything does. A forge that is still working out its answer is waited for. */
function verdictOn(pull: Pull, { pr, sha, holdLabel }: MergeRequest, target: string): MergeResult | null {
  if (sha !== null && !pull.head.startsWith(sha)) {
    return {
      end: 'headMoved',
      message: `The head of #${pr} is ${pull.head}, not ${sha}. Nothing was written.`,
    };
  }
  if (pull.target !== target) return refused(pr, `its target changed from ${target} to ${pull.target}`);
  if (pull.state === 'merged') return { end: 'done', message: `#${pr} is already merged into ${target}.` };
  if (pull.state === 'closed') return refused(pr, 'it is closed');
  if (pull.labels.some((label) => label.toLowerCase() === holdLabel.toLowerCase())) {
    return refused(pr, `it has the label "${holdLabel}"`);
  }
  if (pull.inForgeStack) return refused(pr, "it is part of one of the forge's stacks");
  const { readiness } = pull;
  if (readiness.kind === 'ready' || readiness.kind === 'unknown') return null;
  return readiness.kind === 'pending' && readiness.briefly ? null : refused(pr, readiness.reason);
}

async function confirm(
  pr: number,
  pin: CommitSha | null,
  reason: string,
  ports: Ports,
): Promise<MergeResult> {
  for (const delayMs of CONFIRM_DELAYS_MS) {
    await ports.clock.sleep(delayMs);
    // The outage that lost the reply may last a while.
    const pull = await readPull(pr, ports).catch((error: unknown) => {
      if (!(error instanceof LaneFault)) throw error;
    });
    if (pull?.state !== 'merged') continue;
    if (pin === null || pull.head === pin) return merged(pull, null);
    return {
      end: 'headMoved',
      message: `#${pr} was merged by someone else, at ${pull.head} and not ${pin}.`,
    };
  }
  return {
    end: 'unfinished',
    message: `#${pr} may yet be merged, so look at it before trying again. ${reason}`,
  };
}

// Only plain git needs to be told a branch.
async function readPull(pr: number, { forge }: Ports): Promise<Pull | undefined> {
  return (await forge.readPulls([pr], '')).get(pr);
}

function merged({ pr, target }: Pull, commit: CommitSha | null): MergeResult {
  return { end: 'done', message: `Merged #${pr} into ${target}${commit ? ` as ${commit}` : ''}.` };
}

function refused(pr: number, reason: string): MergeResult {
  return { end: 'refused', message: `#${pr} was not merged: ${reason.replace(/\.$/, '')}.` };
}
