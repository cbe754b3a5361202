import { type Clues, createClueReader } from './clues.ts';
import type { Report } from './runner.ts';
import { cargo } from './runners/cargo.ts';
import { gateResult } from './runners/gate-result.ts';
import { go } from './runners/go.ts';
import { jest } from './runners/jest.ts';
import { nodeSpec } from './runners/node-spec.ts';
import { playwright } from './runners/playwright.ts';
import { pytest } from './runners/pytest.ts';
import { tap } from './runners/tap.ts';
import { vitest } from './runners/vitest.ts';
import { createTestIds, type FailedTests } from './test-ids.ts';

const RUNNERS = [pytest, vitest, jest, playwright, tap, nodeSpec, go, cargo, gateResult];

// What CI logs, Docker Compose, Turborepo and pnpm put before each line of a runner's output.
const LINE_PREFIX =
  /^(?:\d{4}-\d\d-\d\dT[\d:.]{8,18}Z(?: |$))?([\w.-]{1,80}[-_]\d{1,3} {1,40}\|(?: |$)|[\w@/.-]{1,120}[: ]test(?::[\w-]{1,30})?:(?: |$))?/;

export interface Scanner {
  /** Takes plain, redacted text that ends at the end of a line, unless that line is very long. */
  push(text: string): void;
  end(): void;
  tests(): FailedTests;
  clues(): Clues;
}

/** Finds the failing tests in a log, whichever runners wrote it. */
export function createScanner(limit?: number): Scanner {
  const ids = createTestIds(limit);
  const clues = createClueReader();
  const report: Report = (id) => {
    ids.add(id);
    clues.sawFailure(id);
  };
  const runners = RUNNERS.map((create) => create(report));
  let midLine = false;

  return {
    push(text) {
      if (text === '') return;
      const continued = midLine;
      midLine = !text.endsWith('\n');
      // Most of a large log interests no runner, and is never even split into lines.
      const listening = runners.filter((runner) => runner.busy?.() || runner.cue.test(text));
      if (listening.length === 0 && !clues.cue.test(text)) return;
      for (const raw of text.split('\n').slice(continued ? 1 : 0, midLine ? undefined : -1)) {
        const [start = '', prefix = ''] = LINE_PREFIX.exec(raw) ?? [];
        const line = raw.slice(start.length).trimEnd();
        clues.read(line, prefix.trimEnd());
        for (const runner of listening) runner.read(line);
      }
    },
    end: () => runners.forEach((runner) => runner.end?.()),
    tests: () => ids.list(),
    clues: () => clues.clues(),
  };
}
