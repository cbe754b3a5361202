import { type Job, play } from './jobs.ts';

// A failure ends this process with its stack, which the pool reports.
process.on('message', (job: Job) => void play(job).then((measures) => process.send?.(measures)));
