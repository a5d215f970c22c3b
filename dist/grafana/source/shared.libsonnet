// Parts of queries, columns and words that several dashboards have.

local g = import 'grafana.libsonnet';
local peerLabels = 'peer_guid, peer_name, peer_port, peer_type';

{
  portColumns:: ['instance', 'device', 'port'],
  switchColumns:: ['peer_name', 'peer_port'],
  portLegend:: '{{instance}} {{device}}/{{port}}',
  stateWords:: g.words([[1, 'Down', 'red'], [2, 'Init', 'orange'], [3, 'Armed', 'orange'], [4, 'Active', 'green'], [5, 'Active, deferred', 'yellow']]),
  statusWords:: g.words([[0, 'OK', 'green'], [1, 'Warning', 'orange'], [2, 'Critical', 'red'], [3, 'Unknown', 'purple']]),
  faultWords:: g.words([[1, 'Present', 'red']]),

  // Leaves out the nodes whose file is stale, so that old values do not look current.
  fresh(query, collector='ib')::
    '((%s) unless on (job, instance) collector:hpc_textfile_stale:seconds{collector="%s"})' % [query, collector],

  // Adds the last known or the planned far port to each series that has one.
  withSwitch(query):: |||
    ((%(query)s) * ignoring (counter, problem, end, %(peer)s) group_left (%(peer)s)
      topk without (%(peer)s) (1, port:infiniband_far_end:info)
    or ignoring (%(peer)s) (%(query)s))
  ||| % { query: query, peer: peerLabels },

  bothEnds(near, far):: '(label_replace(%s, "end", "node", "", "") or label_replace(%s, "end", "switch", "", ""))' % [near, far],

  // A full 32-bit counter stops counting, and its rate of 0 would look like no waiting.
  waitRate(selector):: |||
    (rate(infiniband_port_transmit_wait_total{%s}[$__rate_interval])
      unless ignoring (counter) infiniband_saturated{counter="port_xmit_wait"})
  ||| % selector,

  // The count is 0 only if something is known, and otherwise there is none.
  countOf(query, known):: 'count(%s) or 0 * count(%s)' % [query, known],

  silentCollectors(selector):: |||
    label_replace(collector:hpc_textfile_stale:seconds{%(selector)s}, "problem", "stale", "", "")
    or label_replace(collector:hpc_textfile_vanished:seconds{%(selector)s}, "problem", "vanished", "", "")
  ||| % { selector: selector },

  collectorStats(selector):: [
    g.stat(
      'Stale collectors',
      'Files that are over 11 minutes old, or are no longer served. Their values are left out of the totals.',
      $.countOf($.silentCollectors(selector), 'hpc_textfile_collect_success{%s}' % selector),
      isAlarm=true,
    ),
    g.stat(
      'Failing collectors',
      'Collectors whose last cycle failed. Their journal names the cause.',
      'sum(1 - hpc_textfile_collect_success{%s} unless collector:hpc_textfile_stale:seconds)' % selector,
      isAlarm=true,
    ),
  ],
}
