import type { CommandGateSettings } from '../../../domain/settings.ts';
import type { Gate } from '../../../ports/gate.ts';

/** What is true of a command gate wherever it runs. */
export function commandTraits({
  timeout,
  probe,
}: Pick<CommandGateSettings, 'timeout' | 'probe'>): Pick<
  Gate,
  'admitsForks' | 'timeout' | 'canProbe' | 'hidesOtherFiles'
> {
  return { admitsForks: true, timeout, canProbe: probe !== null, hidesOtherFiles: true };
}
