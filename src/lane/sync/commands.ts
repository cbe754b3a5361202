import {
  type Action,
  type Circumstances,
  judgeCommand,
  parseCommand,
  refused,
} from '../../domain/commands.ts';
import { Refusal } from '../../domain/errors.ts';
import type { CommitSha, PrId } from '../../domain/ids.ts';
import { LIMITS } from '../../domain/limits.ts';
import type { CommandComment, ListedPull } from '../../domain/pulls.ts';
import { isFinal } from '../../domain/rows.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import { rootsUnder } from '../../domain/stacks.ts';
import { wallMs } from '../../domain/time.ts';
import type { Now } from '../../ports/clock.ts';
import type { Commands, Forge } from '../../ports/forge.ts';
import type { Journal } from '../journal/journal.ts';
import type { RowIntake } from '../queue/intake.ts';
import type { Queue } from '../queue/queue.ts';
import type { CommandLog } from './command-log.ts';
import { isBoundFor, type RoutingDeps } from './routing.ts';

const LINE_CHARS = 200;

export interface CommandsDeps extends RoutingDeps {
  readonly config: Pick<LaneConfig, 'label' | 'trustedBots'>;
  readonly commands: Commands;
  readonly forge: Pick<Forge, 'readPulls'>;
  readonly log: CommandLog;
  readonly intake: Pick<RowIntake, 'enqueue' | 'dequeue'>;
  readonly queue: Pick<Queue, 'pause' | 'resume'>;
  readonly journal: Journal;
  readonly clock: Now;
}

/** One command. It is judged when its turn comes, since an earlier one may change its PR's row. */
interface Order {
  readonly comment: CommandComment;
  readonly text: string;
  readonly judge: () => Action;
}

type Pulls = Parameters<Commands['since']>[1];
type ToQueue = { readonly order: Order } & Extract<Action, { kind: 'queue' }>;

/** Acts on each `/lane` command once, and records the answer as a `command` event. */
export class CommandIntake {
  readonly #deps: CommandsDeps;
  /** Each PR's head, and the forge's time when the lane first saw it. */
  #heads = new Map<PrId, { readonly head: CommitSha; readonly sinceMs: number }>();

  constructor(deps: CommandsDeps) {
    this.#deps = deps;
  }

  async sweep(pulls: Pulls, branch: string): Promise<void> {
    const { commands, log, clock } = this.#deps;
    if (log.sinceMs === null) await this.#begin(pulls);
    const { comments, completeToMs } = await commands.since(log.sinceMs, pulls);
    const orders: Order[] = [];
    for (const comment of comments)
      if (log.isNew(comment, wallMs(clock)))
        orders.push(...(await this.#ordersIn(comment, pulls.open, branch)));
    await this.#carryOut(orders);
    log.advance(completeToMs);
    const heads = pulls.open.map(({ pr, head }) => {
      const seen = this.#heads.get(pr);
      return [pr, seen?.head === head ? seen : { head, sinceMs: completeToMs }] as const;
    });
    this.#heads = new Map(heads);
  }

  /** What was written before commands were turned on does not count. Dates alone cannot tell that within a second. */
  async #begin(pulls: Pulls): Promise<void> {
    const { commands, log, journal } = this.#deps;
    const { completeToMs: startMs } = await commands.since(null, pulls);
    const { comments } = await commands.since(startMs - 1000, pulls);
    journal.atomically(() => {
      for (const comment of comments) log.noteHandled(comment);
      log.advance(startMs);
    });
  }

  async #ordersIn(comment: CommandComment, open: readonly ListedPull[], branch: string): Promise<Order[]> {
    const listed = open.find(({ pr }) => pr === comment.pr);
    if (!listed) return [];
    const lines = [...new Set(comment.lines.map((line) => line.slice(0, LINE_CHARS)))];
    const parsed = lines
      .slice(0, LIMITS.commandsPerComment)
      .map((text) => ({ text, command: parseCommand(text) }));
    const refuseAll = (reason: string): Order[] =>
      parsed.slice(0, 1).map(({ text }) => ({ comment, text, judge: () => refused(reason) }));
    if (!(await isBoundFor(this.#deps, branch, listed, open))) {
      const isOthers = this.#deps
        .otherLanesBranches()
        .some((other) => rootsUnder(listed, open, other).length > 0);
      return isOthers ? [] : refuseAll(`no lane serves ${listed.target}, which this PR targets`);
    }
    if (comment.edited) return refuseAll('an edited comment does not count; write a new one');

    const needsRights = parsed.some(({ command }) => command.kind !== 'help' && command.kind !== 'refused');
    const found = needsRights ? await this.#circumstancesOf(comment, branch) : null;
    if (needsRights && !found) return [];
    return parsed.map(({ text, command }) => ({
      comment,
      text,
      judge: () => {
        if (command.kind === 'refused') return command;
        return found
          ? judgeCommand(command, { ...found, latest: this.#deps.rows.latest(comment.pr) })
          : { kind: 'help' };
      },
    }));
  }

  /** Null if the PR or the comment is gone. */
  async #circumstancesOf(
    comment: CommandComment,
    branch: string,
  ): Promise<Omit<Circumstances, 'latest'> | null> {
    const { config, forge, commands } = this.#deps;
    // The list was read before the comment, and may show an earlier head than its author saw.
    const pull = (await forge.readPulls([comment.pr], branch)).get(comment.pr);
    if (pull?.state !== 'open') return null;
    const who = await commands.commenter(comment, { head: pull.head, into: branch });
    const seen = this.#heads.get(comment.pr);
    const sawHeadFirst = seen?.head === pull.head && comment.createdAtMs >= seen.sinceMs;
    return who && { who, head: pull.head, sawHeadFirst, trustedBots: config.trustedBots };
  }

  /** PRs that are asked for one after another are queued in one call. Otherwise the first would start a run of its own. */
  async #carryOut(orders: readonly Order[]): Promise<void> {
    const waiting: ToQueue[] = [];
    for (const order of orders) {
      if (waiting.some((other) => other.order.comment.pr === order.comment.pr))
        await this.#queue(waiting.splice(0));
      const action = order.judge();
      if (action.kind === 'queue') waiting.push({ ...action, order });
      else
        this.#deps.journal.atomically(() =>
          this.#answer(order, action.kind, this.#act(order.comment.pr, action)),
        );
    }
    if (waiting.length > 0) await this.#queue(waiting);
  }

  async #queue(waiting: readonly ToQueue[]): Promise<void> {
    const requests = waiting.map(({ order, request }) => ({ pr: order.comment.pr, ...request }));
    await this.#deps.intake.enqueue(requests, { kind: 'command' }, ({ ignored }) => {
      for (const { order } of waiting) {
        const refusal = ignored.find(({ pr }) => pr === order.comment.pr);
        const hasFailed = refusal?.code === 'already_failed' && 'this head has failed before; push a fix';
        this.#answer(order, 'queue', hasFailed || (refusal?.reason.replace(/\.$/, '') ?? null));
      }
    });
  }

  /** Returns why it could not be done, or null. */
  #act(pr: number, action: Exclude<Action, { kind: 'queue' }>): string | null {
    const { queue, intake, rows } = this.#deps;
    if (action.kind === 'refused') return action.reason;
    if (action.kind === 'pause') queue.pause(action.reason);
    if (action.kind === 'resume') queue.resume(action.reason);
    if (action.kind !== 'cancel') return null;
    const row = rows.latest(pr);
    if (!row || isFinal(row)) return 'this PR is not queued';
    try {
      intake.dequeue(pr);
      return null;
    } catch (error) {
      if (error instanceof Refusal) return error.message;
      throw error;
    }
  }

  #answer({ comment, text }: Order, kind: Action['kind'], reason: string | null): void {
    const { log, journal, clock } = this.#deps;
    const { pr, id, by } = comment;
    log.noteHandled(comment);
    if ((reason !== null || kind === 'help') && !log.mayAnswer(pr, clock.nowMs())) return;
    journal.emit({
      type: 'command',
      pr,
      comment_id: id,
      by,
      text,
      accepted: reason === null,
      ...(reason !== null && { reason }),
    });
  }
}
