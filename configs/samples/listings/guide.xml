<?xml version="1.0" encoding="UTF-8"?>
<tv>
  <channel id="eins.example.com"><display-name>Kanal Eins</display-name></channel>
  <programme channel="eins.example.com" start="20300301200000 +0100">
    <title>Evening News</title>
    <desc>The day's events, then the weather.</desc>
    <category>News</category>
  </programme>
  <programme channel="eins.example.com" start="20300301201500" stop="20300301220000">
    <title>The Salt Road</title>
    <desc>A widow leads a mule train across the Alps in the winter of 1816.</desc>
    <credits><director>Renée Maßholder</director></credits>
    <date>2021</date>
    <category>Drama</category>
  </programme>
</tv>
