local g = import 'grafana.libsonnet';
local s = import 'shared.libsonnet';

local job = 'slurm_node_job_info{jobid="$jobid"}';
// The hidden variable spares Prometheus the reading of all other nodes.
local nodes = 'instance=~"$nodes"';
local of(metric) = '%s{%s}' % [metric, nodes];
local whileItRan(query) = '(%s and on (job, instance) %s)' % [s.fresh(query), s.fresh(job, 'jobs')];
local during(metric) = whileItRan(of(metric));
local ever(query) = 'max_over_time(%s[$__range:1m])' % query;
// A rate over 5 minutes shows the job's last moments only after the job has ended.
local untilItsEnd(query) = '(%s and on (job, instance) present_over_time(%s[5m]))' % [query, job];
// docs/queries.md explains this query, and the next.
local total(classes) = |||
  ceil(sum without (class, window) (sum_over_time((%(errors)s
  and present_over_time((%(errors)s and on (job, instance) present_over_time(%(job)s[2m]))[5m:1m])
  unless present_over_time((%(errors)s unless on (job, instance) present_over_time(%(job)s[10m]))[5m:1m])
  )[$__range:1m])) / 5)
||| % { job: job, errors: 'infiniband_recent_errors{%s, class=~"%s", window="5m"}' % [nodes, classes] };
// Every port has traffic, so a large job needs longer steps.
local traffic(record) = untilItsEnd(of('port:infiniband_transmit_' + record)) + '[$__range:5m]';
// The share is 0 if the data stops before the job's end.
local coverage = |||
  min(clamp(300 * count_over_time((group by (job, instance) (present_over_time(%(job)s[5m]))
  and on (job, instance) %(watched)s
  unless on (job, instance) collector:hpc_textfile_stale:seconds{collector=~"ib|jobs"})[$__range:5m])
  / scalar(max_over_time((time() * group(present_over_time(%(job)s[5m])))[$__range:5m])
  - min(min_over_time(slurm_node_job_start_timestamp_seconds{jobid="$jobid"}[$__range]))), 0, 1)
  and on () (%(job)s or present_over_time((%(jobs)s and on (job, instance) present_over_time(%(job)s[10m])
  unless on (job, instance) %(job)s)[$__range:5m]))
  or 0 * group by (job, instance) (present_over_time(%(job)s[$__range])))
||| % { job: job, jobs: of('slurm_node_jobs'), watched: of('instance:infiniband_fabric_ports:count') };
local events(record) = of('counter:infiniband_%s:rate5m' % record);
local faults = whileItRan('%s or infiniband_problem{%s, problem!~"down|disabled|no_subnet_manager|slow|missing"}' % [of('port:infiniband_fault:info'), nodes]);
local faultKinds = 'Ports that were down, slow or missing, and adapters that were unreadable or had a degraded PCIe link.';
local alerts = '(ALERTS{%s, alertname=~"Infiniband.*|HpcTextfile.*"} and on (job, instance) %s)' % [nodes, job];
local linkColumns = s.portColumns + s.switchColumns;
local byCounter(record, legend='') = [s.portLegend + ' {{counter}}' + legend, 'topk(10, %s)' % whileItRan(events(record))];

g.dashboard(
  'job',
  "A job's nodes while it ran. Port counters know no job, so storage traffic and other jobs on those nodes are in them.",
  [
    g.textBox('jobid', 'Job'),
    g.variable('nodes', 'Nodes', job, 'instance') + g.allByDefault + { hide: 2 },
  ],
  [
    g.row('In this time range', [
      [
        g.stat(
          'Share of the job with data',
          "The share on the worst of the job's nodes. Below 100%, the tables may miss a fault. Widen the time range if the job began before it.",
          coverage,
          'percentunit',
        ),
        g.stat('Started', 'When the job started on its first node.', '1000 * min(min_over_time(slurm_node_job_start_timestamp_seconds{jobid="$jobid"}[$__range]))', 'dateTimeAsIso'),
        g.stat('Nodes', 'Nodes on which the job was seen.', 'count(count by (job, instance) (present_over_time(%s[$__range])))' % job),
        g.stat(
          'Most jobs on one of them',
          "Above 1, a node's traffic and errors are those of several jobs.",
          'max(%s)' % ever('(%s and on (job, instance) %s)' % [of('slurm_node_jobs'), job]),
        ),
        g.stat('Sent', 'What those nodes sent while it ran. It is blurred by 5 minutes at each end of the job.', '300 * sum(sum_over_time(%s))' % traffic('bytes:rate5m'), 'decbytes'),
        g.stat('Busiest link', "The highest share of a link's rate that was sent in 5 minutes.", 'max(max_over_time(%s))' % traffic('utilisation:ratio'), 'percentunit'),
      ],
      [
        g.table(
          'Link errors while it ran',
          'These point at the cable. The counts are blurred by about a minute at each end of the job. The switch port is the one at the end of the time range.',
          s.withSwitch(total('link')),
          linkColumns + ['end', 'counter'],
          'about',
        ),
        g.table('Faults while it ran', faultKinds, s.withSwitch(ever(faults)), linkColumns + ['problem']),
      ],
      [
        g.table(
          'Drops and transport errors while it ran',
          "Drops point at load or configuration. Transport errors may be another node's fault.",
          s.withSwitch(total('drop|transport')),
          linkColumns + ['end', 'counter'],
          'about',
        ),
        g.table(
          'Alerts while it ran',
          'Pending ones too. Where a collector or a counter had stopped, the other tables are empty for lack of data.',
          'group by (instance, device, port, alertname) (%s)' % ever(alerts),
          s.portColumns + ['alertname'],
        ),
        g.table('Its nodes', 'Each leads to the dashboard of that node.', 'count by (instance) (present_over_time(%s[$__range]))' % job, ['instance']),
      ],
    ]),
    g.row('Over time', [
      [
        g.graph('Throughput', 'The sum of its nodes, as the mean of 5 minutes.', [
          ['received', '8 * sum%s' % during('port:infiniband_receive_bytes:rate5m')],
          ['sent', '8 * sum%s' % during('port:infiniband_transmit_bytes:rate5m')],
        ], 'bps'),
        g.graph('Quietest nodes', 'What a node sends. One that lags may hold up the others.', [
          ['{{instance}}', 'bottomk(10, 8 * sum by (instance) %s)' % during('port:infiniband_transmit_bytes:rate5m')],
        ], 'bps'),
        g.graph('Most congested ports', 'Ticks a second in which data waited to be sent.', [[s.portLegend, 'topk(10, %s)' % whileItRan(s.waitRate(nodes))]]),
      ],
      [
        g.graph('Link errors', 'Errors a second at both ends.', [byCounter('link_errors'), byCounter('peer_link_errors', ' at the switch')]),
        g.graph('Link downs', 'Times that a link was lost in the 15 minutes before, which may be before the job.', [
          [s.portLegend, during('port:infiniband_link_downs:increase15m')],
        ]),
        g.timeline('Faults', faultKinds, [[s.portLegend + ' {{problem}}', faults]], s.faultWords),
      ],
    ]),
  ],
  range='24h',
)
