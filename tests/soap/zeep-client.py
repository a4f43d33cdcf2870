"""Uses a channel through a client that zeep generates from its WSDL, and prints what came back as JSON."""
import json
import sys

from lxml import etree
from requests import Session
from zeep import Client, Transport
from zeep.exceptions import Fault
from zeep.wsa import WsAddressingPlugin
from zeep.wsse.username import UsernameToken

wsdl, served_wsdl, name, password = sys.argv[1:]
permit = etree.fromstring('<permit xmlns="urn:permit"><town>Mérida</town></permit>')
results = {}

session = Session()
session.auth = (name, password)
for port, options in [
    ("Soap11", {"transport": Transport(session=session)}),
    ("Soap12", {"wsse": UsernameToken(name, password), "plugins": [WsAddressingPlugin()]}),
]:
    channel = Client(wsdl, **options).bind("Quayside", port)
    served = Client(served_wsdl, **options).bind("Quayside", port)
    sent = [
        channel.Send(_value_1=[permit]),
        channel.Send(Text={"_value_1": '{"seats": 12}', "contentType": "application/json"}),
        channel.Send(Bytes={"_value_1": b"\x00\xff"}),
    ]
    result = results[port] = {"sent": [[each.Status, each.Sequence] for each in sent]}
    result["reply"] = served.Request(_value_1=[permit])._value_1[0].text
    try:
        served.Request(Text={"_value_1": "fail"})
    except Fault as fault:
        result["fault"] = [fault.message, fault.detail.findtext(".//{urn:quayside:soap}Code")]

print(json.dumps(results))
