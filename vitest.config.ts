import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

const patient = { testTimeout: 120_000, hookTimeout: 120_000, expect: { poll: { timeout: 90_000 } } };
// Reading extra certificates triples the time that Node takes to start, and these suites stay on loopback.
const local = { ...patient, env: { NODE_EXTRA_CA_CERTS: '' } };

const LONG_FILES = /scenarios\/forge\/.*\.(gitea|system)\.|e2e\/crash\.|simulation\.test\./;

/** Vitest guesses a file's duration from its size, but the longest files only import their scenarios. */
class LongFilesFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const isLong = (file: TestSpecification) => Number(LONG_FILES.test(file.moduleId));
    return (await super.sort(files)).toSorted((a, b) => isLong(b) - isLong(a));
  }
}

export default defineConfig({
  test: {
    // One more than the cores, since a test spends part of its time waiting.
    maxWorkers: availableParallelism() + 1,
    sequence: { sequencer: LongFilesFirst },
    projects: [
      {
        // Needs only Node and git.
        test: {
          ...local,
          name: 'default',
          // Most of these files take longer to load than to run, so they share their modules.
          isolate: false,
          provide: { strategy: 'adaptive' },
          include: ['test/**/*.test.ts'],
          exclude: ['test/**/*.{system,gitea,nomad,package}.test.ts'],
        },
      },
      {
        test: {
          ...local,
          name: 'bisect',
          provide: { strategy: 'bisect' },
          include: ['test/scenarios/git/{verdicts,moving-parts,controls.system}.test.ts'],
        },
      },
      // Slow, or in need of a system package.
      {
        test: {
          ...local,
          name: 'system',
          provide: { strategy: 'adaptive' },
          include: ['test/**/*.system.test.ts'],
        },
      },
      { test: { ...local, testTimeout: 300_000, name: 'gitea', include: ['test/**/*.gitea.test.ts'] } },
      { test: { ...local, name: 'nomad', include: ['test/**/*.nomad.test.ts'] } },
      // Installs from the npm registry, and may compile the SQLite binding each time.
      {
        test: { ...patient, testTimeout: 1_200_000, name: 'package', include: ['test/**/*.package.test.ts'] },
      },
    ],
  },
});
