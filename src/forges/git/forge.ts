import type { PrId } from '../../domain/ids.ts';
import type { Pull } from '../../domain/pulls.ts';
import type { Forge } from '../../ports/forge.ts';
import type { Remote } from '../../ports/repository.ts';

/** Plain git: a PR is a branch. It has no reviews or checks, so it is ready for as long as it exists. */
export function createGitForge(remote: Remote): Forge {
  async function readPulls(prs: readonly PrId[], target: string): Promise<Map<PrId, Pull>> {
    const tips = await remote.branches(prs.map(String));
    const pulls = new Map<PrId, Pull>();
    for (const pr of prs) {
      const branch = String(pr);
      const head = tips.get(branch);
      if (head === undefined) continue;
      pulls.set(pr, {
        pr,
        head,
        target,
        branch,
        labels: [],
        state: 'open',
        title: null,
        body: '',
        dependsOn: [],
        author: null,
        url: null,
        source: { ref: `refs/heads/${branch}` },
        readiness: { kind: 'ready' },
        behind: false,
        inForgeStack: false,
      });
    }
    return pulls;
  }

  return { readPulls, host: null };
}
