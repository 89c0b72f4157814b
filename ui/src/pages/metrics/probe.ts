import { get } from '../../api/client';
import type { Probe } from '../../components/suggestions';

/** `suffice` says whether a page has anything to show, given the names of the metrics that a search finds. */
export const metricsProbe =
  (suffice: (names: Set<string>) => boolean): Probe =>
  async (params, signal) => {
    const { metrics } = await get('metrics', params, signal);
    return suffice(new Set(metrics.map(({ name }) => name)));
  };
