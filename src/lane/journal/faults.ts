import { ExplainedError, LaneFault, messageOf } from '../../domain/errors.ts';
import type { FaultStep } from '../../domain/lane-state.ts';

/** An error, with the step that must work again before the lane is unblocked. */
export class FaultInStep extends Error {
  readonly step: FaultStep;

  constructor(step: FaultStep, cause: unknown) {
    super(messageOf(cause), { cause });
    this.step = step;
  }
}

export async function during<T>(step: FaultStep, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    throw inStep(step, error);
  }
}

/** Gives any error a kind and a remedy. An error that names no step counts as a failed fetch. */
export function classify(error: unknown): { fault: LaneFault; step: FaultStep; cause: unknown } {
  const marked = inStep('fetch', error);
  const fault = asFault(marked);
  // Free space can be checked without spending a gate run.
  const step = fault.kind === 'disk' && marked.step === 'gate' ? 'preflight' : marked.step;
  return { fault, step, cause: marked.cause };
}

function inStep(step: FaultStep, error: unknown): FaultInStep {
  return error instanceof FaultInStep ? error : new FaultInStep(step, error);
}

function asFault({ cause, step, message }: FaultInStep): LaneFault {
  if (cause instanceof LaneFault) return cause;
  if (/ENOSPC|disk is full|No space left/.test(message)) {
    return new LaneFault('disk', message, 'Free some space in the state directory.');
  }
  const remedy =
    cause instanceof ExplainedError ? cause.remedy : 'The lane will try again. If this goes on, see its log.';
  return new LaneFault(step === 'gate' ? 'gate' : 'remote', message, remedy);
}
