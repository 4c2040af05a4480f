<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="brokerlab" tests="16" failures="2" errors="5" skipped="1">
  <testsuite name="hare 1.0.0" tests="6" failures="1" errors="2" skipped="0" time="0.000">
    <properties>
      <property name="baseline" value="baseline.json"></property>
      <property name="baseline_versions" value="Hare 0.9.0"></property>
    </properties>
    <testcase classname="hare 1.0.0" name="crash" time="0.000">
      <failure message="changed: lost: was 2, is 3; the baseline has hare 0.9.0" type="changed">changed:&#xA;  lost: was 2, is 3&#xA;  the baseline has hare 0.9.0&#xA;To accept a change, give its reason and put it in the file that --accept names:&#xA;format: 1&#xA;changes:&#xA;  - {scenario: crash, target: hare, new: {facts: {lost: 3}}, reason: &#34;&#34;}&#xA;repeat with: brokerlab compare crash --target hare --baseline baseline.json</failure>
      <system-out>[CHANGED] [power cut untested] 3 orders are lost&#xA;changed: lost: was 2, is 3</system-out>
    </testcase>
    <testcase classname="hare 1.0.0" name="guard" time="0.000">
      <system-out>[unsupported] it has no acks</system-out>
    </testcase>
    <testcase classname="hare 1.0.0" name="limit" time="0.000">
      <system-out>[emulated] [within 2s] delivered 3 times</system-out>
    </testcase>
    <testcase classname="hare 1.0.0" name="speed" time="0.000">
      <system-out>100000 a second&#xA;new: not in the baseline</system-out>
    </testcase>
    <testcase classname="hare 1.0.0" name="stuck" time="0.000">
      <error message="inconclusive: step 2 timed out" type="inconclusive">inconclusive:&#xA;  step 2 timed out&#xA;repeat with: brokerlab compare stuck --target hare --baseline baseline.json</error>
      <system-out>[inconclusive] step 2 timed out</system-out>
    </testcase>
    <testcase classname="hare 1.0.0" name="gone" time="0.000">
      <error message="missing: was not run" type="missing">missing:&#xA;  was not run</error>
    </testcase>
  </testsuite>
  <testsuite name="mole 3.9.0" tests="5" failures="0" errors="2" skipped="1" time="0.000">
    <properties>
      <property name="baseline" value="baseline.json"></property>
      <property name="baseline_versions" value="Hare 0.9.0"></property>
    </properties>
    <testcase classname="mole 3.9.0" name="crash" time="0.000">
      <error message="edited: its steps were edited" type="edited">edited:&#xA;  its steps were edited&#xA;repeat with: brokerlab compare crash --target mole --baseline baseline.json</error>
      <system-out>0 orders are lost&#xA;edited: its steps were edited</system-out>
    </testcase>
    <testcase classname="mole 3.9.0" name="guard" time="0.000">
      <skipped message="needs containers"></skipped>
      <system-out>[skipped] needs containers</system-out>
    </testcase>
    <testcase classname="mole 3.9.0" name="limit" time="0.000">
      <system-out>[refused] 406 no such argument</system-out>
    </testcase>
    <testcase classname="mole 3.9.0" name="speed" time="0.000">
      <system-out>5000 a second</system-out>
    </testcase>
    <testcase classname="mole 3.9.0" name="stuck" time="0.000">
      <error message="error: the broker did not start; BOOT FAILED" type="error">error:&#xA;  the broker did not start&#xA;  BOOT FAILED&#xA;repeat with: brokerlab compare stuck --target mole --baseline baseline.json</error>
      <system-out>[error] the broker did not start …</system-out>
    </testcase>
  </testsuite>
  <testsuite name="mole 3.10.0" tests="5" failures="1" errors="1" skipped="0" time="0.000">
    <properties>
      <property name="baseline" value="baseline.json"></property>
      <property name="baseline_versions" value="Hare 0.9.0"></property>
    </properties>
    <testcase classname="mole 3.10.0" name="crash" time="0.000">
      <system-out>0 orders are lost</system-out>
    </testcase>
    <testcase classname="mole 3.10.0" name="guard" time="0.000">
      <failure message="unstable: 2 times: [observed] lost: 0; 1 time: [observed] lost: 1" type="unstable">unstable:&#xA;  2 times: [observed] lost: 0&#xA;  1 time: [observed] lost: 1&#xA;repeat with: brokerlab compare guard --target mole --baseline baseline.json</failure>
      <system-out>[UNSTABLE] nothing is lost</system-out>
    </testcase>
    <testcase classname="mole 3.10.0" name="limit" time="0.000">
      <system-out>[accepted change] delivered 4 times&#xA;accepted: times: was 3, is 4; reviewed</system-out>
    </testcase>
    <testcase classname="mole 3.10.0" name="speed" time="0.000">
      <system-out>10000 a second</system-out>
    </testcase>
    <testcase classname="mole 3.10.0" name="stuck" time="0.000">
      <error message="error: the broker did not start; BOOT FAILED" type="error">error:&#xA;  the broker did not start&#xA;  BOOT FAILED&#xA;repeat with: brokerlab compare stuck --target mole --baseline baseline.json</error>
      <system-out>[error] the broker did not start …</system-out>
    </testcase>
  </testsuite>
</testsuites>
