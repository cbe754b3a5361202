import type { Comparison, Result } from './compare.ts';
import type { Mode } from './lane.ts';
import { type Measures, mean } from './measures.ts';

export function table(head: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]) => `| ${cells.join(' | ')} |`;
  return [line(head), `|${'---|'.repeat(head.length)}`, ...rows.map(line)].join('\n');
}

/** Three digits, or two decimals where that is fewer. */
export function figure(value: number): string {
  if (!Number.isFinite(value)) return '-';
  return value.toFixed(value >= 100 ? 0 : value >= 10 ? 1 : 2);
}

export function detailTable({ workload, adaptive, baselines }: Comparison): string {
  const row = (name: string, { wait, goodWait, p95Wait, badWait, gatePerPr, blamedPer1000 }: Measures) => [
    name,
    ...[wait, goodWait, p95Wait, badWait, gatePerPr, blamedPer1000].map(figure),
  ];
  return table(
    [workload.name, 'All PRs', 'Good PRs', 'Their p95', 'Bad PRs', 'Gate time per PR', 'Blamed per 1,000'],
    [
      ...[...adaptive].map(([mode, measures]) => row(`**adaptive**, ${mode}`, measures)),
      ...baselines.map((result) => row(nameOf(result), result)),
    ],
  );
}

const COLUMNS = [
  ['wait', 'All PRs'],
  ['goodWait', 'Good PRs'],
  ['badWait', 'Bad PRs'],
  ['gatePerPr', 'Gate time per PR'],
  ['blamedPer1000', 'Good PRs blamed per 1,000'],
] as const;

export function summaryTable(comparisons: readonly Comparison[], modes: readonly Mode[]): string {
  const rows = comparisons.map(({ workload, adaptive, strong }) => [
    workload.name,
    ...COLUMNS.map(
      ([key]) =>
        `${[...adaptive.values()].map((one) => figure(one[key])).join(', ')} / ${figure(strong[key])}`,
    ),
    nameOf(strong),
  ]);
  const headlines = modes.map((mode) => {
    const ratios = comparisons.map(({ adaptive, strong }) => adaptive.get(mode)!.wait / strong.wait);
    return `${figure(Math.exp(mean(ratios.map(Math.log))))} (${mode})`;
  });
  return [
    `adaptive with ${modes.join(', ')} / the strong baseline:\n`,
    table(['Workload', ...COLUMNS.map(([, title]) => title), 'Strong baseline'], rows),
    `\nThe wait of all PRs over the strong baseline's, as a geometric mean: ${headlines.join(', ')}`,
  ].join('\n');
}

function nameOf({ name, setting }: Result): string {
  return setting ? `${name} (${setting})` : name;
}
