//! The words that give a request its shape.

lexicon! {
    from 0;
    FILLER = "please pls plz kindly just now also then next first finally lastly ok okay hey hi \
        hello so and but or yes yeah yep sure well oh actually maybe perhaps simply quickly go \
        go+ahead afterwards after+that while+youre+at+it while+at+it btw too again asap today \
        tonight instead thanks thank+you completely permanently immediately entirely fully totally \
        urgent i we you me us um uh hmm yo alright anyway basically honestly real+quick pleas \
        plese thx ty cheers already straight directly manually temporarily for+now right+now \
        when+you+can if+you+can if+possible for+me at+some+point no+rush i+was+wondering \
        im+wondering i+was+hoping im+hoping i+was+thinking im+thinking ugh argh sorry dude bro fyi \
        just+checking just+curious quick+question quick+q oops whoops quietly silently \
        automatically which+means that+means nit small+nit tiny+nit quick+one tbh";
    REQUEST = "can+you could+you would+you will+you can+u can+we could+we shall+we can+someone \
        could+someone i+want we+want i+need we+need id+like wed+like i+would+like we+would+like \
        we+should you+should we+must you+must we+have+to you+have+to need+to want+to lets mind to \
        why+dont+you why+dont+we why+not how+about dont+forget do+not+forget dont+hesitate \
        remember make+sure be+sure time+to its+time try help feel+free what+i+need+is \
        what+i+want+is i+think would+it+be+possible are+you+able do+you+mind any+chance be+able+to \
        we+can you+can we+could you+could you+may could+u would+u can+ya gotta wanna ought+to \
        we+ought+to id+love wed+love i+would+love it+would+be+nice it+would+be+great \
        it+would+be+good it+would+be+cool itd+be+nice itd+be+great itd+be+good itd+be+cool \
        would+be+nice would+be+great would+be+good would+be+cool can+i+get can+i+have we+gotta \
        i+guess see+if+you+can your+task+is your+job+is the+goal+is ive+decided weve+decided \
        we+decided to+have we+should+have can+we+have could+we+have can+we+get could+we+get \
        if+you+could if+we+could be+so+kind+as be+kind+enough do+me+a+favor do+me+a+favour \
        think+you+can think+you+could reckon+you+can reckon+you+could i+wish any+way+you+can \
        any+way+you+could see+to+it+that still+want still+need only+want+to job+is job+today+is \
        task+is next+step+is wants+us+to it+would+be+lovely itd+be+lovely it+would+be+handy \
        itd+be+handy";
    JOINT = "and then but also plus so afterwards after+that before after once while which+means \
        that+means";
    NOT = "not dont never no avoid without do+not mustnt shouldnt wont cannot cant doesnt isnt \
        arent must+not should+not no+need nothing";
    ASKS = "what why how where which who whose whom whether whats wheres hows whos do+we do+you \
        do+i do+they do+the do+these do+our do+users have+we have+you any+idea is+there are+there \
        who+can wat wht hwo waht whys whens any+clue any+ideas any+thoughts thoughts+on not+sure \
        no+idea dont+get dont+understand dont+know do+not+understand if+we+should if+i+should \
        pros+and+cons difference+between differences+between y+is y+does y+do y+are";
    AUXILIARY = "is are was were does did has can could should would will shall must may might am \
        isnt arent doesnt be been";
    DETERMINER = "a an the this that these those my our your their its his her some any each all \
        every both";
    PREPOSITION = "in on at from of for with to into onto by about above below under over inside \
        within across against via through per as than older newer that which who whose so before \
        after except but between since using until without near around behind along+with \
        together+with";
    CONDITION = "when whenever if because where unless why how whether while";
    PRONOUN = "it them this that those these they one ones";
    EVERY = "all every everything everyone everybody entire whole anything everywhere";
    /// It makes a statement a wish for change.
    WISH = "should must need need+to want want+to ought has+to have+to broken break fail bug wrong \
        crash error cant cannot doesnt isnt arent wont not no+longer leak slow expired incorrect \
        twice shouldnt supposed+to stuck hang should+last needs+work some+work";
    /// What follows is to stay as it is.
    KEEPS = "keep leave preserve retain";
    AS_IT_IS = "alone untouched unchanged intact working passing green as+is same break touch \
        affect still";
}
