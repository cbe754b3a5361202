import { ExplainedError, messageOf } from '../../domain/errors.ts';

export interface Finding {
  readonly check: string;
  readonly result: 'ok' | 'warning' | 'failed';
  readonly detail: string;
  readonly remedy: string | null;
}

export function ok(check: string, detail: string): Finding {
  return { check, result: 'ok', detail, remedy: null };
}

export function warning(check: string, detail: string, remedy: string | null): Finding {
  return { check, result: 'warning', detail, remedy };
}

export function failed(check: string, detail: string, remedy: string): Finding {
  return { check, result: 'failed', detail, remedy };
}

export function failedWith(check: string, error: unknown): Finding {
  return failed(
    check,
    messageOf(error),
    error instanceof ExplainedError ? error.remedy : 'Mend that, and run `doctor` again.',
  );
}

/** One check that throws must not hide the others. */
export function attempt<Found>(check: string, examine: () => Promise<Found>): Promise<Found | Finding> {
  return examine().catch((error: unknown) => failedWith(check, error));
}
