import { text as readText } from 'node:stream/consumers';
import PQueue from 'p-queue';
import * as z from 'zod';
import { LaneFault, messageOf } from '../../../domain/errors.ts';
import { cutShort, withStop } from '../../../domain/sentences.ts';
import type { NomadCluster } from '../../../domain/settings.ts';
import type { TokenSource } from '../../../ports/secrets.ts';
import { sendRequest } from '../../../system/http.ts';
import { type Job, TASK } from './job.ts';
import { Allocation, hasEnded, isAlive, Unplaced, whyEnded } from './reasons.ts';

const IDLE_MS = 10_000;
/** An agent takes 100 connections from one address. */
const CALLS_AT_ONCE = 16;
const STDERR_BYTES = 600;

const Placement = z.object({ FailedTGAllocs: z.record(z.string(), Unplaced).nullish() });
const Evaluation = Placement.extend({ Status: z.string() });
const Listed = z.object({ ID: z.string(), SubmitTime: z.number() });

export type JobState =
  | { readonly kind: 'missing' }
  /** `unplaced` is null until the scheduler has tried. */
  | { readonly kind: 'queued'; readonly unplaced: Unplaced | null }
  | { readonly kind: 'placed' }
  | { readonly kind: 'ended'; readonly node: string; readonly succeeded: boolean; readonly reason: string };

/** Each call throws a `LaneFault` if Nomad does not answer it. */
export interface NomadApi {
  /** A dry run. Null if the job would be placed. */
  plan(job: Job, signal?: AbortSignal): Promise<Unplaced | null>;
  register(job: Job): Promise<unknown>;
  stateOf(id: string, signal?: AbortSignal): Promise<JobState>;
  /** Whether a worker of the job may still be at work, also after a purge. */
  isRunning(id: string): Promise<boolean>;
  /** Stops the job, and leaves no record of it. Safe to repeat. */
  purge(id: string): Promise<unknown>;
  list(prefix: string): Promise<{ id: string; submittedAtMs: number }[]>;
  hasAcls(): Promise<boolean>;
}

type Call = { body?: object; query?: Record<string, string>; signal?: AbortSignal | undefined };

export function createNomadApi({ address, namespace }: NomadCluster, tokens: TokenSource): NomadApi {
  const calls = new PQueue({ concurrency: CALLS_AT_ONCE });

  function fault(what: string, remedy: string, kind: LaneFault['kind'] = 'gate'): LaneFault {
    return new LaneFault(kind, `Nomad at ${address} ${what}`, remedy);
  }

  async function exchange(
    method: string,
    path: string,
    { body, query, signal }: Call,
  ): Promise<[number, string]> {
    const token = await tokens.current();
    try {
      const reply = await sendRequest(
        `${address}v1/${path}?${new URLSearchParams({ namespace, ...query }).toString()}`,
        {
          method,
          headers: token === null ? {} : { 'x-nomad-token': token },
          body: body && JSON.stringify(body),
          idleMs: IDLE_MS,
          signal,
        },
      );
      return [reply.statusCode ?? 0, await readText(reply)];
    } catch (error) {
      const why = messageOf(error);
      const remedy = /certificate/i.test(why)
        ? 'If it has a private certificate authority, name its file in NODE_EXTRA_CA_CERTS.'
        : 'Check that the cluster is up, and that `nomad.address` is right.';
      throw fault(`does not answer: ${why}`, remedy);
    }
  }

  async function text(method: string, path: string, call: Call = {}): Promise<string> {
    const [status, body] = await calls.add(() => exchange(method, path, call));
    if (status === 200) return body;
    const said = `${status}: ${cutShort(body.trim().replace(/\s+/g, ' '), 300)}`;
    if (status !== 403)
      throw fault(`answers ${said}`, "Check the cluster's health, and the settings under `nomad`.");
    tokens.forget();
    const remedy = `Put a token in \`nomad.token_file\` that may list, read and submit jobs in the namespace ${namespace}.`;
    throw fault(`refuses the lane with ${said}`, remedy, 'auth');
  }

  async function json<T>(schema: z.ZodType<T>, ...call: Parameters<typeof text>): Promise<T> {
    const body = await text(...call);
    try {
      return schema.parse(JSON.parse(body));
    } catch {
      throw fault("gives an answer that is not Nomad's.", 'Check that `nomad.address` names its HTTP API.');
    }
  }

  /** Only a detail, and the node may be gone. */
  function stderrOf({ ID, ClientStatus }: Allocation, signal?: AbortSignal): Promise<string> | string {
    if (ClientStatus !== 'failed') return '';
    const query = { task: TASK, type: 'stderr', plain: 'true', origin: 'end', offset: String(STDERR_BYTES) };
    return text('GET', `client/fs/logs/${ID}`, { query, signal }).catch(() => '');
  }

  function allocationsOf(id: string, signal?: AbortSignal): Promise<Allocation[]> {
    return json(z.array(Allocation), 'GET', `job/${id}/allocations`, { signal });
  }

  async function stateOf(id: string, signal?: AbortSignal): Promise<JobState> {
    const allocations = await allocationsOf(id, signal);
    // Nomad replaces an allocation that is lost or stopped. The replacement is refused, and the first has the cause.
    const ended = allocations.toSorted((a, b) => a.CreateIndex - b.CreateIndex).find(hasEnded);
    if (ended) {
      const said = (await stderrOf(ended, signal)).trim().replace(/\s+/g, ' ');
      const reason = said ? `${withStop(whyEnded(ended))} ${said}` : whyEnded(ended);
      return { kind: 'ended', node: ended.NodeName, succeeded: ended.ClientStatus === 'complete', reason };
    }
    if (allocations.length > 0) return { kind: 'placed' };
    const evaluations = await json(z.array(Evaluation), 'GET', `job/${id}/evaluations`, { signal });
    const blocked = evaluations.find(({ Status }) => Status === 'blocked');
    const [listed] = await json(z.array(z.object({ Stop: z.boolean() })), 'GET', 'jobs', {
      query: { prefix: id },
      signal,
    });
    if (!listed || listed.Stop) return { kind: 'missing' };
    return { kind: 'queued', unplaced: blocked ? (evaluations.map(unplacedIn).find(Boolean) ?? null) : null };
  }

  return {
    plan: async (Job, signal) =>
      unplacedIn(await json(Placement, 'POST', `job/${Job.ID}/plan`, { body: { Job }, signal })),
    register: (Job) => text('POST', 'jobs', { body: { Job } }),
    stateOf,
    isRunning: async (id) => (await allocationsOf(id)).some(isAlive),
    purge: (id) => text('DELETE', `job/${id}`, { query: { purge: 'true' } }),
    async list(prefix) {
      const jobs = await json(z.array(Listed), 'GET', 'jobs', { query: { prefix } });
      return jobs.map(({ ID, SubmitTime }) => ({ id: ID, submittedAtMs: SubmitTime / 1e6 }));
    },
    hasAcls: () =>
      text('GET', 'acl/token/self').then(
        (body) => !body.includes('"acls-disabled"'),
        (error: unknown) => !messageOf(error).includes('ACL support disabled'),
      ),
  };
}

function unplacedIn({ FailedTGAllocs }: z.infer<typeof Placement>): Unplaced | null {
  return Object.values(FailedTGAllocs ?? {})[0] ?? null;
}
