import type { World } from '../world/world.ts';
import {
  atMostKGates,
  noRunStartsInADrain,
  eventsAreSound,
  nothingUnexpected,
  oneEventPerRun,
  oneFrontAndAuthorized,
  passedTreesAreNotRunAgain,
  probesFollowReds,
} from './conduct.ts';
import { sendingsOf } from './landings.ts';
import { everyHistoryEnds } from './liveness.ts';
import { goodRowsLand, settlesOnlyWhenDone, standstillsAreTold } from './progress.ts';
import {
  changesLandWhole,
  doubtMeansNo,
  noBypass,
  onlyPassedTreesLand,
  onlyPinnedHeadsLand,
  purgedCommitsStayOut,
  whatLandedIsChecked,
} from './promises.ts';
import { commandsActOnce, commentsAreCurrent, dependenciesLandFirst } from './pull-requests.ts';
import type { LaneRecord } from './record.ts';
import { noBlameWithoutEvidence, nothingIsLostOrDoneTwice, oneFaultBlamesNobody } from './rows.ts';

// The checker shares no logic with the lane. Of the product it takes only types, and the events' schema.

const OF_A_LANE = [
  onlyPassedTreesLand,
  onlyPinnedHeadsLand,
  whatLandedIsChecked,
  changesLandWhole,
  noBypass,
  doubtMeansNo,
  noBlameWithoutEvidence,
  oneFaultBlamesNobody,
  purgedCommitsStayOut,
  nothingIsLostOrDoneTwice,
  everyHistoryEnds,
  goodRowsLand,
  settlesOnlyWhenDone,
  standstillsAreTold,
  oneEventPerRun,
  passedTreesAreNotRunAgain,
  probesFollowReds,
  oneFrontAndAuthorized,
  dependenciesLandFirst,
  commandsActOnce,
  commentsAreCurrent,
];
const OF_THE_DAEMON = [nothingUnexpected, eventsAreSound, atMostKGates, noRunStartsInADrain];

/** Each is the name of a check, and what it found. */
export function violationsIn(world: World, lanes: readonly LaneRecord[]) {
  const ofLanes = lanes.flatMap((lane) => {
    const sendings = sendingsOf(lane);
    return OF_A_LANE.flatMap((check) =>
      [...check(lane, sendings)].map((found) => `${check.name} (${lane.site.name}): ${found}`),
    );
  });
  return [
    ...ofLanes,
    ...OF_THE_DAEMON.flatMap((check) => [...check(world)].map((found) => `${check.name}: ${found}`)),
  ];
}
