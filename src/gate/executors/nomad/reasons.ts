import * as z from 'zod';
import { counted } from '../../../domain/sentences.ts';

// What Nomad says of a job, and that in a sentence.

const Counts = z.record(z.string(), z.number()).nullish();

export const Unplaced = z.object({
  NodesEvaluated: z.number(),
  NodePool: z.string().nullish(),
  ClassFiltered: Counts,
  ConstraintFiltered: Counts,
  DimensionExhausted: Counts,
  QuotaExhausted: z.array(z.string()).nullish(),
});
export type Unplaced = z.infer<typeof Unplaced>;

const TaskEvent = z.object({ Type: z.string(), DisplayMessage: z.string() });

export const Allocation = z.object({
  ID: z.string(),
  CreateIndex: z.number(),
  NodeName: z.string(),
  ClientStatus: z.string(),
  DesiredStatus: z.string(),
  DesiredDescription: z.string(),
  TaskStates: z.record(z.string(), z.object({ Events: z.array(TaskEvent).nullish() })).nullish(),
});
export type Allocation = z.infer<typeof Allocation>;

const TELLING_EVENTS = ['Terminated', 'Driver Failure', 'Setup Failure', 'Failed Validation', 'Killing'];

/** Some node would take the job if it had room. */
export function lacksRoom({ DimensionExhausted, QuotaExhausted }: Unplaced): boolean {
  return Object.keys(DimensionExhausted ?? {}).length + (QuotaExhausted?.length ?? 0) > 0;
}

export function whyUnplaced(unplaced: Unplaced): string {
  const each = (counts: z.infer<typeof Counts>, say: (name: string) => string): string[] =>
    Object.entries(counts ?? {}).map(([name, nodes]) => `${say(name)} on ${counted(nodes, 'node')}`);
  const reasons = [
    ...each(unplaced.DimensionExhausted, (name) => `${name} exhausted`),
    ...each(unplaced.ConstraintFiltered, (name) => `constraint "${name}" not met`),
    ...each(unplaced.ClassFiltered, (name) => `class "${name}" filtered`),
    ...(unplaced.QuotaExhausted ?? []).map((name) => `quota exhausted: ${name}`),
  ];
  const none = `no node is ready and eligible in its datacenters and the pool "${unplaced.NodePool ?? 'default'}"`;
  return `Nomad cannot place the job: ${reasons.join(', ') || none}`;
}

export function isAlive({ ClientStatus }: Allocation): boolean {
  return ClientStatus === 'pending' || ClientStatus === 'running';
}

export function hasEnded(allocation: Allocation): boolean {
  return allocation.DesiredStatus !== 'run' || !isAlive(allocation);
}

export function whyEnded({
  NodeName,
  ClientStatus,
  DesiredStatus,
  DesiredDescription,
  TaskStates,
}: Allocation): string {
  if (ClientStatus === 'lost') return `Nomad lost the node ${NodeName}`;
  if (DesiredStatus !== 'run')
    return `Nomad ${DesiredStatus === 'evict' ? 'evicted' : 'stopped'} the job on ${NodeName}: ${DesiredDescription}`;
  const events = Object.values(TaskStates ?? {}).flatMap(({ Events }) => Events ?? []);
  const told = events.findLast(({ Type }) => TELLING_EVENTS.includes(Type));
  return `The worker on ${NodeName} ended: ${told?.DisplayMessage ?? ClientStatus}`;
}
