import { Refusal } from '../domain/errors.ts';
import { canonicalPr, lanesServing } from '../domain/pr-names.ts';
import { isFinal } from '../domain/rows.ts';
import type { LaneControl } from '../ports/engine.ts';
import type { Peer } from './queue/dependency-graph.ts';
import { orRefusal } from './queue/pinning.ts';

type Choice = Peer & { readonly control: Pick<LaneControl, 'name' | 'branchName'> };

/** The lane of the PR's repository. Of several, the one that holds the PR, else that of its target, else the last to hold it. */
export async function locate<Lane extends Choice>(link: string, lanes: readonly Lane[]): Promise<Lane> {
  const serving = lanesServing([link], lanes, ({ address }) => address);
  const [first, second] = serving;
  if (!first) {
    const remedy = 'Check the URL, or add a lane for that repository.';
    throw new Refusal('unknown_lane', `no lane lands the PRs of ${link}`, remedy);
  }
  if (!second) return first;

  const pr = canonicalPr(link, first.address);
  const [newest] = serving
    .flatMap((lane) => {
      const row = lane.latestRow(pr);
      return row ? [{ lane, row }] : [];
    })
    .sort((a, b) => b.row.id - a.row.id);
  if (newest && !isFinal(newest.row)) return newest.lane;
  const pull = await orRefusal(async () => {
    await Promise.all(serving.map(({ control }) => control.branchName()));
    return first.readPull(pr);
  });
  const target = pull instanceof Refusal ? undefined : pull?.target;
  const found = serving.find((lane) => lane.branch() === target) ?? newest?.lane;
  if (found) return found;
  if (pull instanceof Refusal) throw pull;
  const remedy = `Name one of: ${serving.map(({ control }) => control.name).join(', ')}.`;
  throw new Refusal(
    'lane_required',
    `that repository has several lanes, and none is for the target of ${link}`,
    remedy,
  );
}
