import type { Comparison } from './compare.ts';
import type { Mode } from './lane.ts';
import { figure } from './tables.ts';

const [WIDTH, LEFT, PLOT, TOP, BAR, GAP] = [720, 84, 560, 96, 14, 16];
const adaptiveWith = (mode: Mode, colour: string) => ({
  label: `adaptive, ${mode}`,
  colour,
  wait: ({ adaptive }: Comparison) => adaptive.get(mode)?.wait ?? 0,
});
const SERIES = [
  { label: 'strong baseline', colour: '#8c959f', wait: ({ strong }: Comparison) => strong.wait },
  adaptiveWith('no names', '#8ab8f0'),
  adaptiveWith('names', '#0b62c4'),
  adaptiveWith('probes', '#06346b'),
];
const TITLE = 'Mean wait of all PRs, in gate runs (shorter is better)';
const NOTE =
  'Each workload has its own scale. The baselines are models of published algorithms, not the products.';

export function drawChart(comparisons: readonly Comparison[]): string {
  const group = SERIES.length * BAR + GAP;
  const height = TOP + comparisons.length * group;
  const legend = SERIES.flatMap(({ label, colour }, index) => {
    const x = LEFT + SERIES.slice(0, index).reduce((sum, other) => sum + 44 + 6.5 * other.label.length, 0);
    return [bar(x, 64, 12, colour), text(x + 18, 74, label)];
  });
  const bars = comparisons.flatMap((comparison, row) => {
    const top = TOP + row * group;
    const longest = Math.max(...SERIES.map(({ wait }) => wait(comparison)));
    return [
      text(LEFT - 10, top + 2 * BAR + 4, comparison.workload.name, 'text-anchor="end" font-weight="600"'),
      ...SERIES.flatMap(({ colour, wait }, index) => {
        const [y, length] = [top + index * BAR, Math.round((PLOT * wait(comparison)) / longest)];
        return [bar(LEFT, y, length, colour), text(LEFT + length + 6, y + 10, figure(wait(comparison)))];
      }),
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" width="${WIDTH}" role="img" font-family="sans-serif" font-size="12" fill="#1f2328">`,
    `<title>${TITLE}</title>`,
    `<rect width="${WIDTH}" height="${height}" fill="#fff"/>`,
    text(16, 26, TITLE, 'font-size="16" font-weight="600"'),
    text(16, 46, NOTE, 'fill="#59636e"'),
    ...legend,
    ...bars,
    '</svg>\n',
  ].join('\n');
}

function bar(x: number, y: number, length: number, colour: string): string {
  return `<rect x="${x}" y="${y}" width="${length}" height="${BAR - 2}" fill="${colour}"/>`;
}

function text(x: number, y: number, content: string, style = ''): string {
  return `<text x="${x}" y="${y}"${style && ` ${style}`}>${content}</text>`;
}
