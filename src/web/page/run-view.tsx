import type { VNode } from 'preact';
import type { RunDetail } from '../wire.ts';
import { Excerpt, namesTests, TestList } from './failure.tsx';
import { GateLog } from './log/gate-log.tsx';
import { Age, Badge, Facts, PrChips } from './pieces.tsx';
import type { Route } from './route.ts';
import { Name, Sentence } from './text.tsx';
import { duration } from './words.ts';

function Tested({ run }: { run: RunDetail }): VNode {
  const facts = {
    Gate: run.gate && <Name text={run.gate} />,
    PRs: run.prs.length === 0 ? 'None: the base alone' : <PrChips prs={run.prs} />,
    Base: <code>{run.base}</code>,
    Tree: <code>{run.tree}</code>,
    'Probe of': run.probed && <TestList tests={run.probed} total={run.probed.length} />,
    'Failing tests': namesTests(run.tests) && <TestList tests={run.tests} total={run.tests_total} />,
    Reason: run.reason && <Sentence text={run.reason} />,
  };
  return (
    <div class="card">
      <Facts facts={facts} />
    </div>
  );
}

export function RunView({ id, run, route }: { id: string; run: RunDetail | null; route: Route }): VNode {
  const line = /^[1-9]\d{0,14}$/.test(route.line ?? '') ? Number(route.line) : undefined;
  return (
    <>
      <div class="line">
        <h1>
          <Name text={id} />
        </h1>
        <span role="status">{run && <Badge state={run.result} />}</span>
        {run && run.duration_ms !== null && <span class="muted small">took {duration(run.duration_ms)}</span>}
        {run?.at && <Age at={run.at} />}
      </div>
      {run && <Tested run={run} />}
      <GateLog runId={id} result={run?.result} pr={route.pr} line={line}>
        {run?.excerpt && <Excerpt text={run.excerpt} atEnd={false} />}
      </GateLog>
    </>
  );
}
