import type { People } from './people.ts';
import { OUTAGES, type PullRecord } from './site.ts';

/** False if there was nothing to do it to. */
type Act = (people: People) => unknown;

const diceOf = (people: People) => people.site.world.dice;

function openPulls({ site }: People) {
  return [...site.pulls.values()].filter(
    (pull) => pull.state === 'open' && !site.graph.contains(site.tip, pull.head),
  );
}

/** `anyPull`: it may also hit a batch PR. */
function toPull(act: (people: People, pull: PullRecord) => unknown, anyPull = false): Act {
  return (people) => {
    const pull = diceOf(people).pick(openPulls(people).filter((open) => anyPull || !open.openedByLane));
    return pull !== undefined && act(people, pull);
  };
}

function onForge(act: Act): Act {
  return (people) => people.site.setup.forge !== null && act(people);
}

function soon(people: People, act: () => unknown) {
  people.site.world.later(diceOf(people).between(300, diceOf(people).pick([5000, 40_000, 120_000])), act);
}

/** Something that keeps a PR from merging, and that is mostly put right again. */
function hindrance(set: (pull: PullRecord, on: boolean) => void): Act {
  return onForge(
    toPull((people, pull) => {
      set(pull, true);
      if (diceOf(people).chance(0.7)) soon(people, () => set(pull, false));
    }, true),
  );
}

function opening(paths: (test: number) => string[][], traits: Partial<PullRecord> = {}): Act {
  return (people) =>
    people.ask(paths(people.site.suite.newTest()).map((edits) => people.open(edits, { ...traits })));
}

export const ARRIVALS = {
  'good PRs': (people) =>
    people.ask(Array.from({ length: diceOf(people).between(1, 4) }, () => people.open())),
  'a bad PR': opening((test) => [[`bad/${test}`]]),
  'PRs that fail only together': opening((test) => [[`left/${test}`], [`right/${test}`]]),
  'PRs that pass only together': opening((test) => [[`bad/${test}`], [`fix/${test}`]]),
  'PRs that clash': opening((test) => [
    [`shared/${test % 2}`, ...(test % 3 ? [] : [`bad/${test}`])],
    [`shared/${test % 2}`],
  ]),
  'a PR that the gate cannot run': opening(() => [['erratic']]),
  'a PR that fills the disk': opening(() => [[], ['greedy'], []]),
  'a PR that no branch may hold': opening(() => [[], ['banned'], []]),
  'a red batch': opening((test) => [[], [], [], [`bad/${test}`], [], []]),
  'a PR that the remote rejects': opening(() => [['secret']]),
  'a PR that fails its own check': onForge(opening(() => [['untidy']])),
  'a PR that the forge refuses': onForge(opening(() => [[]], { alwaysRefused: true })),
  'a fork PR': onForge(opening(() => [[]], { fork: true })),
  'a PR built on another': (people) => {
    const dice = diceOf(people);
    const test = people.site.suite.newTest();
    const under = people.open(dice.chance(0.4) ? [`bad/${test}`] : []);
    const above = people.open(dice.chance(0.3) ? [`fix/${test}`] : [], {}, under.head);
    people.ask(dice.chance(0.6) ? [under, above] : [above, under]);
  },
  'a PR that undoes part of another': (people) => {
    const dice = diceOf(people);
    const scratch = `scratch/${people.site.suite.newTest()}`;
    const under = people.open([scratch, `draft/${scratch}`]);
    const paths = [`-${scratch}`, ...(dice.chance(0.5) ? [`draft/${scratch}`] : [])];
    const above = people.open(
      paths,
      { fork: people.site.setup.forge !== null && dice.chance(0.2) },
      under.head,
    );
    if (dice.chance(0.3)) people.push(under.branch);
    if (dice.chance(0.6)) return people.ask([under, above]);
    people.ask([under]);
    return soon(people, () => people.ask([above]));
  },
  'PRs that add to a changelog': opening(() => [['changelog'], ['changelog'], ['changelog']]),
  'PRs that add a dependency': opening((test) => [
    ['lock'],
    ['lock', 'changelog', ...(test % 4 ? [] : [`bad/${test}`])],
    ['lock'],
  ]),
  'a stack': onForge((people) => {
    const dice = diceOf(people);
    const stack = [people.open()];
    for (let parent = stack[0]!; stack.length < 2 || dice.chance(0.3); parent = stack.at(-1)!) {
      const paths = dice.chance(0.15) ? [`bad/${people.site.suite.newTest()}`] : [];
      stack.push(people.open(paths, { target: parent.branch }, parent.head));
    }
    people.ask(dice.chance(0.5) ? stack : stack.toReversed());
  }),
  'PRs that depend on each other': onForge((people) => {
    const dice = diceOf(people);
    const test = people.site.suite.newTest();
    const first = people.open(dice.pick([[], [], [`bad/${test}`], [`shared/${test % 2}`]]));
    const second = people.open([], { dependsOn: [Number(first.pr)] });
    const third = people.open(dice.chance(0.3) ? [`bad/${people.site.suite.newTest()}`] : [], {
      dependsOn: [Number(dice.pick([first, second]).pr)],
    });
    if (dice.chance(0.1)) first.dependsOn.push(Number(third.pr));
    if (dice.chance(0.7))
      return people.ask(dice.chance(0.5) ? [first, second, third] : [third, second, first]);
    people.ask([second, third]);
    return soon(people, () => people.ask([first]));
  }),
  'an urgent PR': (people) => void people.enqueue([people.open()], { urgent: true }),
  'a PR that goes alone': (people) => void people.enqueue([people.open()], { alone: true }),
} satisfies Record<string, Act>;

export const DISTURBANCES = {
  'a head moves': toPull((people, pull) => {
    people.push(
      pull.branch,
      ...people.site.suite.broken(people.site.treeOf(pull.head)).map((test) => `fix/${test}`),
    );
    if (!pull.openedByLane && diceOf(people).chance(0.6)) people.ask([pull]);
  }, true),
  'the base moves': (people) => people.push('main', ...(diceOf(people).chance(0.3) ? ['shared/0'] : [])),
  'the base breaks': (people) => {
    const test = people.site.suite.newTest();
    people.push('main', `bad/${test}`);
    soon(people, () =>
      diceOf(people).chance(0.6)
        ? people.ask([people.open([`fix/${test}`])])
        : people.push('main', `fix/${test}`),
    );
  },
  'a merge by hand': toPull(({ site }, pull) => {
    const step = site.graph.merge(site.tip, pull.head, 'By hand');
    if (step.kind !== 'merged' || pull.target !== 'main') return false;
    if (site.setup.forge) pull.state = 'merged';
    return site.move('main', step.commit);
  }, true),
  'a retarget': onForge(
    toPull((_, pull) => {
      pull.target = pull.target === 'main' ? 'release' : 'main';
    }, true),
  ),
  'a close': toPull(({ site }, pull) => {
    if (site.setup.forge) pull.state = 'closed';
    else site.move(pull.branch, null);
  }, true),
  'an approval is withdrawn': hindrance((pull, on) => {
    pull.approved = !on;
  }),
  'a draft': hindrance((pull, on) => {
    pull.draft = on;
  }),
  'a hold': hindrance((pull, on) => (on ? pull.labels.add('hold') : pull.labels.delete('hold'))),
  'a label is removed': toPull(
    ({ site }, pull) => pull.labels.delete('lane') && site.note({ kind: 'withdrew', pr: pull.pr }),
  ),
  'a pause': (people) => {
    void people.control((lane) => lane.pause());
    soon(people, () => people.control((lane) => lane.resume()));
  },
  'a cancel': (people) => {
    const batches = people.daemon.engine?.lane(people.site.name).status().batches ?? [];
    const batch = diceOf(people).pick(batches);
    return batch !== undefined && people.daemon.call((engine) => engine.cancel(batch.batch_id));
  },
  'a dequeue': toPull((people, pull) =>
    people.site.setup.policy.commentCommands ? people.comment(pull, '/lane cancel') : people.dequeue(pull),
  ),
  'an urgent label': hindrance((pull, on) => {
    pull.wasUrgent = true;
    return on ? pull.labels.add('hotfix') : pull.labels.delete('hotfix');
  }),
  'a webhook': onForge((people) => people.control((lane) => lane.hint({ about: 'pulls', pr: null }))),
  'a landed head is sent again': (people) => {
    const { graph, pulls, tip } = people.site;
    const landed = [...pulls.values()].filter((pull) => !pull.openedByLane && graph.contains(tip, pull.head));
    const pull = diceOf(people).pick(landed);
    return pull !== undefined && people.enqueue([pull], { retry: diceOf(people).chance(0.5) });
  },
  'a retry': toPull((people, pull) => people.ask([pull], { retry: true })),
  'new options': toPull((people, pull) =>
    people.enqueue(
      [pull],
      diceOf(people).pick([{ priority: 5 }, { priority: -1 }, { alone: true }, { urgent: true }]),
    ),
  ),
  'a wake': (people) => people.control((lane) => lane.wake()),
  'an outage': (people) => {
    soon(people, people.site.beginOutage(diceOf(people).pick([...OUTAGES, 'remote', 'suite'] as const)));
  },
  'a force push': (people) => {
    const { site } = people;
    const [kept] = site.graph.node(site.tip).parents;
    const [older] = kept && diceOf(people).chance(0.3) ? site.graph.node(kept).parents : [];
    if (!kept) return false;
    const onIt = people.open();
    site.move('main', people.commit(older ?? kept));
    return people.ask([onIt]);
  },
  'the base keeps moving': (people) => {
    for (let push = 0; push < 12; push++) people.site.world.later(push * 9000, () => people.push('main'));
  },
  'the clock steps': ({ site: { world } }) => {
    const byMs = world.dice.pick([-3_600_000, 3_600_000]);
    world.stepMs += byMs;
    world.note(null, { kind: 'stepped', byMs });
  },
  'a crash': ({ daemon }) => daemon.crash(),
  'a reload': ({ daemon }) => daemon.reload(),
  'a reload that changes a gate': (people) =>
    people.daemon.reload([diceOf(people).pick(people.site.setup.policy.gates)?.name]),
  'a drain': ({ daemon }) => daemon.drain(),
  'a graceful stop': ({ daemon }) => daemon.stop(),
} satisfies Record<string, Act>;
