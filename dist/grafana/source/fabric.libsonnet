local g = import 'grafana.libsonnet';
local s = import 'shared.libsonnet';

local nodes = 'instance=~"$instance"';
local of(metric, matchers='') = '%s{%s%s}' % [metric, nodes, if matchers == '' then '' else ', ' + matchers];
local collectors = nodes + ', collector="ib"';
local linkColumns = s.portColumns + s.switchColumns;
local topPorts(query, legend='') = [s.portLegend + legend, 'topk(10, %s)' % query];

local faults = of('port:infiniband_fault:info') + ' or ' + of('infiniband_problem', 'problem=~"flapping|bond_degraded|below_best_rate|miscabled|wrong_firmware|no_verbs_device|unreadable|no_answer"');
local linkErrors = s.bothEnds(
  of('port:infiniband_link_errors:increase15m'),
  'sum without (end, class, window, counter) (%s)' % of('counter:infiniband_errors:increase', 'end="far", class="link", window="15m"'),
);
local bySwitch(aggregate, query) = '%s by (peer_name, peer_guid) (%s) and on (peer_name, peer_guid) port:infiniband_far_end:info' % [aggregate, s.withSwitch(query)];
local cableColumns = linkColumns + ['serial_number'];
// `cables` may have other labels than `ib`, so these joins name theirs.
local withCable(query) =
  local onPort = 'on (job, instance, device, port)';
  local adding(labels, info, to) = '((%s) * %s group_left (%s) topk by (job, instance, device, port) (1, %s) or %s (%s))' % [to, onPort, labels, info, onPort, to];
  adding('peer_name, peer_port', 'port:infiniband_far_end:info', adding('serial_number', 'infiniband_cable_info', query));
local ofCables(metric, matchers='') = s.fresh(of(metric, matchers), 'cables');
local bits(way) = '8 * sum(%s)' % s.fresh(of('port:infiniband_%s_bytes:rate5m' % way));

g.dashboard(
  'fabric',
  'All links, with the worst first. It needs the recording rules of hpc-textfile. Switches are known with --peer or --plan.',
  [g.variable('instance', 'Node', 'hpc_textfile_collect_success{collector="ib"}') + g.allByDefault + { allValue: '.*' }],
  [
    g.row('Now', [[
      g.stat('Healthy ports', 'Fabric ports that are active, fast enough and not flapping, on nodes whose file is fresh.', 'sum(%s)' % s.fresh(of('infiniband_ports_healthy'))),
      g.stat(
        'Nodes short of ports',
        'Nodes that have lost a port, or have fewer than --expect-ports or than their best of the last week.',
        s.countOf(of('instance:infiniband_ports_lacking:count'), s.fresh(of('infiniband_ports_healthy'))),
        isAlarm=true,
      ),
    ] + s.collectorStats(collectors) + [
      g.stat('Ports', 'All ports that were found, unused ones too.', 'sum(%s)' % s.fresh(of('infiniband_ports'))),
      g.stat('Sent', 'What all ports send, over 5 minutes.', bits('transmit'), 'bps'),
    ]]),
    g.row('Worst links', [
      [
        g.table('Faulty ports', 'Ports that are known to be unused are left out.', s.withSwitch(faults), s.portColumns + ['problem'] + s.switchColumns),
        g.table('Most link errors, 15 min', 'These point at the cable. Each end counts what it receives.', 'topk(50, %s)' % s.withSwitch(linkErrors), linkColumns + ['end'], 'errors'),
      ],
      [
        g.table('Most link downs, 30 min', 'Times that a link was lost.', 'topk(50, %s)' % s.withSwitch(of('port:infiniband_link_downs:increase30m')), linkColumns, 'downs'),
        g.table(
          'Slow links',
          "Active ports below --expect-rate, their earlier rate, what both ends allow, or the node's similar ports.",
          s.withSwitch('8 * %s and ignoring (problem) infiniband_problem{problem=~"slow|below_best_rate"}' % of('infiniband_rate_bytes_per_second')),
          linkColumns,
          'rate',
          'bps',
          isWorstHigh=false,
        ),
      ],
      [
        g.table('Faulty ports by switch', 'Many on one switch point at the switch. It needs --peer or --plan.', bySwitch('count', faults), ['peer_name', 'peer_guid'], 'faults'),
        g.table('Link errors by switch, 15 min', 'Errors at both ends of the links to each switch. It needs --peer or --plan.', bySwitch('sum', linkErrors), ['peer_name', 'peer_guid'], 'errors'),
        g.table('Nodes that are not OK', 'What hpc-textfile check would say.', of('infiniband_check_status') + ' > 0', ['instance'], 'status', words=s.statusWords),
      ],
    ]),
    g.row('Cables', [[
      g.table(
        'Worst raw BER',
        'The average before FEC, since the counters were cleared. Sound links reach 1e-7. It needs the cables collector.',
        withCable('topk(50, %s)' % ofCables('infiniband_phy_bit_error_ratio', 'stage="raw"')),
        cableColumns,
        'BER',
        'sci',
      ),
      g.table(
        'Dimmest lanes',
        'The light that links which are up receive. It needs the cables collector.',
        withCable('bottomk(50, %s > -40 and on (job, instance, device, port) infiniband_phy_counters_age_seconds)' % ofCables('infiniband_cable_power_dbm', 'direction="rx"')),
        cableColumns + ['lane'],
        'power',
        'dBm',
        isWorstHigh=false,
      ),
      g.table('Hottest modules', 'It needs the cables collector.', withCable('topk(50, %s)' % ofCables('infiniband_cable_temperature_celsius')), cableColumns, 'temperature', 'celsius'),
    ]]),
    g.row('Traffic', [[
      g.graph('Throughput', 'The sum of all ports.', [['received', bits('receive')], ['sent', bits('transmit')]], 'bps'),
      g.graph('Busiest ports', "What a port sends, as a share of its link's rate.", [topPorts(of('port:infiniband_transmit_utilisation:ratio'))], 'percentunit'),
      g.graph('Most congested ports', 'Ticks a second in which data waited to be sent. Congestion is no fault of the link.', [
        topPorts(s.waitRate(nodes)),
        topPorts(of('counter:infiniband_peer_events:rate5m', 'counter="port_xmit_wait"'), ' at the switch'),
      ]),
    ]]),
    g.row('RoCE, EFA and transport', [[
      g.graph('RoCE congestion notices', 'Notices a second. A receiver sends them for marked packets, and a sender slows down on them.', [
        topPorts('rate(%s[$__rate_interval])' % of('infiniband_np_cnp_packets_sent_total'), ' sent'),
        topPorts('rate(%s[$__rate_interval])' % of('infiniband_rp_cnp_packets_handled_total'), ' handled'),
      ]),
      g.graph('Drops', "Intact packets that were dropped, per second, such as EFA's rx_drops. They point at load or configuration.", [topPorts(of('counter:infiniband_drops:rate5m'), ' {{counter}}')]),
      g.graph('Transport errors', "Timeouts, retries and sequence errors a second. They may be another node's fault.", [topPorts(of('counter:infiniband_transport_errors:rate5m'), ' {{counter}}')]),
    ]]),
    g.row('Adapters and collectors', [
      [
        g.table(
          'Narrow PCIe links',
          'Adapters below --expect-pcie-width, or else below their own maximum.',
          of('infiniband_pcie_link_width') + ' and ignoring (problem) infiniband_problem{problem="pcie_narrow"}',
          ['instance', 'device'],
          'lanes',
          isWorstHigh=false,
        ),
        g.table(
          'Slow PCIe links',
          'Adapters below --expect-pcie-speed, or else below their own maximum.',
          of('infiniband_pcie_link_speed_transfers_per_second') + ' / 1e9 and ignoring (problem) infiniband_problem{problem="pcie_slow"}',
          ['instance', 'device'],
          'GT/s',
          isWorstHigh=false,
        ),
        g.table('Firmware', 'A board with several versions has HCAs that were not updated.', 'count by (board_id, firmware_version) (%s)' % of('infiniband_info'), ['board_id', 'firmware_version'], 'adapters'),
      ],
      [
        g.table(
          'Saturated counters',
          'These are full, and show no new errors until they are cleared.',
          s.withSwitch(s.bothEnds(of('infiniband_saturated', 'counter!="port_xmit_wait"'), of('infiniband_peer_saturated', 'counter!="port_xmit_wait"'))),
          linkColumns + ['end', 'counter'],
        ),
        g.table('Stale and vanished collectors', 'Nothing is known of these nodes now. A node that is off is not among them.', s.silentCollectors(collectors), ['instance', 'problem'], 'for', 's'),
      ],
    ]),
  ],
)
